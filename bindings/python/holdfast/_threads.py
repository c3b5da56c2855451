"""For the few blocking C calls that have no events. They run on a thread of their own, so that the
caller can hear Ctrl-C, or go on serving its event loop."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Self, TypeVar

from ._native import ffi, lib
from ._session import Session
from ._values import CData

T = TypeVar("T")


class Call(Future[T]):
    def __init__(self, function: Callable[[], T], *, daemon: bool = True) -> None:
        super().__init__()
        self.thread = threading.Thread(
            target=self._run, args=[function], name="holdfast-call", daemon=daemon
        )

    def start(self) -> Self:
        self.thread.start()
        return self

    def withdraw(self) -> None:
        """Ends the call unless it has begun. After an interrupted start(), either may be so."""
        super().cancel()

    def cancel(self) -> bool:
        """Cancelling a task that awaits the call does not stop the call."""
        return False

    def _run(self, function: Callable[[], T]) -> None:
        if self.set_running_or_notify_cancel():
            try:
                self.set_result(function())
            except BaseException as error:
                self.set_exception(error)


def visit_item(item: CData, handle: CData) -> int:
    ffi.from_handle(handle)(item)
    return 0


ffi.def_extern()(visit_item)


def collect(
    session: Session, function: Any, args: tuple[object, ...], kind: str, copy: Callable[[CData], T]
) -> list[T]:
    """Calls a C function that visits items of the type `kind`, and gives a copy of each."""
    items: list[T] = []
    visit = ffi.cast(f"int (*)(const {kind} *, void *)", lib.visit_item)
    handle = ffi.new_handle(lambda item: items.append(copy(ffi.cast(f"{kind} *", item))))
    Call(lambda: session.ask(function, *args, visit, handle)).start().result()
    return items
