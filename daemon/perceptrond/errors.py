"""Expected failures. Each is shown as one message, which names the cause and the mend."""


class Failure(Exception):
    """Something outside the caller's control went wrong."""

    exit_code = 1


class UsageError(Failure):
    """A wrong call, setting, input file or saved state: trying again cannot help."""

    exit_code = 2


class SnapshotError(UsageError):
    """A snapshot that cannot be used."""


class Unavailable(Failure):
    """A service that a message needs is not answering. The message must be offered again."""
