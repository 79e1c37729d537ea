"""The only code that knows the snapshot. docs/snapshots.md gives the format."""
