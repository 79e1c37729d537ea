"""A group's data in Kafka: its input, its outputs and its state."""
