"""Watching a model and its input. Nothing here knows the predictors, or changes what is learned."""
