"""Code that takes the whole model. Start with `loop`, which is one round."""
