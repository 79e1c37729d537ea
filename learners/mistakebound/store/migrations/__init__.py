"""All knowledge of older formats and pickles. What describes them is released, and never changes."""
