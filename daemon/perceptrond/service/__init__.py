"""What `perceptrond run` does: learn each record of a topic exactly once, as one of a group."""
