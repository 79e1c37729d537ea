"""The HTTP side: metrics, health, the status page and predictions."""
