"""From an example's names and numbers to a vector in the unit ball."""
