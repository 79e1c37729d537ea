"""The support set: its points, and the inverse of their Gram matrix."""
