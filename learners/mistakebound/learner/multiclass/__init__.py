"""The compiled loop for many classes. Start with `loop`."""
