"""Snapshots: a model and its place in the input, as bytes."""
