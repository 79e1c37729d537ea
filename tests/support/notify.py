"""systemd's end of the notification socket."""

import socket
import uuid
from contextlib import contextmanager


@contextmanager
def notify_socket(path=None):
    """Gives the socket and the value for NOTIFY_SOCKET. Without a path the socket is an abstract one."""
    name = str(path or f"@perceptrond-{uuid.uuid4()}")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind("\0" + name[1:] if name.startswith("@") else name)
        yield receiver, name


def received(receiver, seconds):
    """Messages, until none has come for `seconds`."""
    receiver.settimeout(seconds)
    try:
        while True:
            yield receiver.recv(4096).decode()
    except (TimeoutError, BlockingIOError):
        return
