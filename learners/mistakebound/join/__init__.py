"""Which example is predicted or learned, and when. Start with `rules`."""
