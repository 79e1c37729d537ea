"""The compiled loop for two classes. Start with `loop`."""
