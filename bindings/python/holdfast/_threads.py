"""For the few blocking C calls that have no events. They run on a thread of their own, so that the
caller can hear Ctrl-C, or go on serving its event loop."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from ._native import ffi, lib
from ._session import Session
from ._values import CData

T = TypeVar("T")


def in_thread(function: Callable[[], T], *, daemon: bool) -> Future[T]:
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="holdfast-call", daemon=daemon).start()
    return future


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
    in_thread(lambda: session.ask(function, *args, visit, handle), daemon=True).result()
    return items
