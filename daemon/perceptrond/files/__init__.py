"""Streams of records from files. A reader finds the records; it never decides what a value means."""

from perceptrond.files.source import Source, open_records

__all__ = ["Source", "open_records"]
