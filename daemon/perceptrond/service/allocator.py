"""Having the C library give back the memory that copies of a large model leave behind.

By default glibc keeps ever larger blocks once some have been freed, in a heap for each thread.
"""

import ctypes
import platform

# From malloc.h
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def keep_little() -> None:
    """Call it before any thread starts."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in {_MMAP_THRESHOLD: 10**6, _TRIM_THRESHOLD: 8 << 20, _ARENA_MAX: 1}.items():
            ctypes.CDLL(None).mallopt(option, value)
