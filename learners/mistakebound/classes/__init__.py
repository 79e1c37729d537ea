"""The round for more than two classes, which share one support set and one covariance. Start with `loop`."""
