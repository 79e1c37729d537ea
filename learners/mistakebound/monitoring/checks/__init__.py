"""Warnings about a stream. Each names its mend, stands while its cause does, and changes no result."""
