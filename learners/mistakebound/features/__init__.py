"""From an example's names and numbers to a vector in the unit ball."""

from mistakebound._old_names import Features as Features  # For old pickles.
