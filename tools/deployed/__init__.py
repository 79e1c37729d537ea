"""The systemd unit and the Dockerfile, as shipped, in the hands of the real systemd and podman."""
