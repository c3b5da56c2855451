"""Carries the C library's messages to the logger "holdfast".

They go through a socket to a thread of Python's own. So no thread of the library ever needs the
GIL, runs a finalizer, or enters an interpreter that is shutting down."""

import functools
import logging
import socket
import threading

from ._native import ffi, lib
from ._values import CData

logger = logging.getLogger("holdfast")

_LEVELS = {lib.HF_LOG_DEBUG: logging.DEBUG, lib.HF_LOG_INFO: logging.INFO}


def _relay(receiver: socket.socket) -> None:
    while datagram := receiver.recv(4096):
        level = _LEVELS.get(datagram[0], logging.WARNING)
        logger.log(level, "%s", datagram[1:].decode(errors="replace"))


@functools.cache
def log_arg(pid: int) -> CData:
    """The argument for lib.send_to_socket. A forked child needs a thread of its own."""
    receiver, sender = socket.socketpair(type=socket.SOCK_DGRAM)
    receiver.settimeout(None)  # whatever socket.setdefaulttimeout() says
    threading.Thread(target=_relay, args=[receiver], name="holdfast-log", daemon=True).start()
    return ffi.cast("void *", sender.detach())
