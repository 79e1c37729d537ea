"""Labels that come after their records."""
