"""For two classes: shallow trees whose leaves add up to log-odds."""
