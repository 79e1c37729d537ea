"""Work that waits on the broker runs beside the loop, so that the loop keeps turning."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def spawn(name: str, work: Callable[[], T]) -> Future[T]:
    """Unlike an executor's threads, this one cannot keep the process from exiting."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    return future
