"""What the library and the daemon share of a snapshot. docs/snapshots.md gives the format."""
