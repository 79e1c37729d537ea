"""The perceptrond daemon. Its public surface is the command line, the HTTP routes and the metrics."""
