"""The C library's statuses, as exceptions."""

from ._native import ffi, lib


class Error(Exception):
    """The base of holdfast's exceptions. The message names the cause."""


class Busy(Error):
    """Others held the lock, or no task was ready, for the whole wait."""


class Lost(Error):
    """The lock did not last, so the work was not protected to its end."""


class NotOwner(Error):
    """The hold has already been released."""


class Cancelled(Error):
    """The client has been closed."""


class Conflict(Error):
    """The record has another version, or the queue has a task with that id."""


class AlreadyRan(Conflict):
    """The period has been used."""


class Fenced(Error):
    """The record has seen a higher token."""


class NotFound(Error):
    """What was asked for is not there."""


class Unavailable(Error):
    """The store is failing."""


class InDoubt(Error):
    """The write may or may not have applied."""


class Denied(Error):
    """The store refused access."""


class Invalid(Error, ValueError):
    """Bad input. Trying again will not help."""


class Unsupported(Error):
    """This store, or this build, cannot do it."""


class NoMemory(Error, MemoryError):
    """Memory, threads or descriptors ran out."""


_BY_STATUS: dict[int, type[Error]] = {
    lib.HF_BUSY: Busy,
    lib.HF_LOST: Lost,
    lib.HF_NOT_OWNER: NotOwner,
    lib.HF_CANCELLED: Cancelled,
    lib.HF_CONFLICT: Conflict,
    lib.HF_FENCED: Fenced,
    lib.HF_NOT_FOUND: NotFound,
    lib.HF_UNAVAILABLE: Unavailable,
    lib.HF_IN_DOUBT: InDoubt,
    lib.HF_DENIED: Denied,
    lib.HF_INVALID: Invalid,
    lib.HF_UNSUPPORTED: Unsupported,
    lib.HF_NO_MEMORY: NoMemory,
}


def error_of(status: int, message: object = None) -> Error:
    """`message` is a C string. Without one, it is that of this thread's latest call."""
    text = ffi.string(message or lib.hf_last_error()).decode(errors="replace")
    return _BY_STATUS.get(status, Error)(text)


def check(status: int) -> None:
    if status:
        raise error_of(status)
