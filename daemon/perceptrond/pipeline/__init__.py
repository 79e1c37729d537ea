"""One model's way from a batch of messages to predictions."""
