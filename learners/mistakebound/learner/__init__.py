"""Runs steps through one of two compiled loops, the promise and the watch on fields."""
