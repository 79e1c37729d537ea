"""The one object that the daemon and the classifier both use. Start with `model`."""
