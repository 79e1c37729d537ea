"""From records to examples."""

from mistakebound._old_names import Attributes

Encoder = Attributes  # For old pickles. Today's is in `encoder`.
