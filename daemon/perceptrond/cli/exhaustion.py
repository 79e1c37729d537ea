"""What to say when the machine runs out of memory, threads or disk, however a library reports it."""

import errno
from pathlib import Path

_FULL = {
    errno.ENOSPC: "Free some space, or write elsewhere.",
    errno.EDQUOT: "Free some space, or write elsewhere.",
    errno.EFBIG: "Raise the limit on a file's size (ulimit -f), or write elsewhere.",
}
# The loader's words, when there is no room for a library.
_NO_ROOM = ("failed to map segment", "cannot map zero-fill pages", "Cannot allocate memory")


def shortage(error: BaseException | None, reading: Path | None) -> str | None:
    """The message, if this error or one that led to it is a shortage."""
    while error is not None:
        if isinstance(error, MemoryError) or (
            isinstance(error, OSError | ImportError) and any(words in str(error) for words in _NO_ROOM)
        ):
            doing = f"reading {reading}" if reading else str(error) if type(error) is MemoryError else ""
            return (
                f"Out of memory{f', {doing}' if doing else ''}. "
                "Allow the process more, or lower --budget, --models or --label-wait."
            )
        if isinstance(error, RuntimeError) and "can't start new thread" in str(error):
            return (
                "Out of threads. Allow the process more (ulimit -u, TasksMax, a container's pids limit), "
                "or more memory for their stacks."
            )
        if isinstance(error, OSError) and error.errno in _FULL:
            return f"Cannot write {error.filename or 'the output'}: {error.strerror}. {_FULL[error.errno]}"
        error = error.__cause__ or error.__context__
    return None
