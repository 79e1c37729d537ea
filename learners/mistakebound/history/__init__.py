"""Each entity's past, as a few more numbers for its records. Start with `rules`."""
