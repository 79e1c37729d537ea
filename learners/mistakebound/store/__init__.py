"""The only code that knows the snapshot. docs/internals/snapshots.md gives the format."""
