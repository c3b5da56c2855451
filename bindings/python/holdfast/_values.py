"""Python's values as the C library takes them. It checks their limits itself."""

import math
import operator
import time
from datetime import timedelta
from typing import Any, TypeAlias

from ._errors import Invalid
from ._native import ffi, lib

CData: TypeAlias = Any
Duration: TypeAlias = float | timedelta
"""A number of seconds, or a timedelta."""
Data: TypeAlias = bytes | bytearray | memoryview | str
"""A value to store. Text is stored as UTF-8."""

FOREVER: int = lib.HF_FOREVER


def encode(text: str, what: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"the {what} must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise Invalid(f"the {what} has a NUL character")
    return text.encode("utf-8", "surrogatepass")


def c_string(text: str | None, what: str) -> CData:
    """For a struct's field, which is valid only while the caller keeps the result."""
    return ffi.NULL if text is None else ffi.new("char[]", encode(text, what))


def decode(string: CData) -> str:
    data: bytes = ffi.string(string)
    return data.decode(errors="replace")


def to_bytes(data: Data) -> bytes:
    try:
        return data.encode() if isinstance(data, str) else memoryview(data).tobytes()
    except TypeError:
        raise TypeError(f"a value must be bytes or a str, not {type(data).__name__}") from None


def read_bytes(pointer: CData, size: int) -> bytes:
    return bytes(ffi.buffer(pointer, size))


def milliseconds(duration: Duration, what: str) -> int:
    """Rounds up, so that a short wait is still a wait."""
    if isinstance(duration, timedelta):
        duration = duration.total_seconds()
    elif isinstance(duration, bool) or not isinstance(duration, int | float):
        kind = type(duration).__name__
        raise TypeError(f"{what} must be a number of seconds or a timedelta, not {kind}")
    ms = round(duration * 1000, 4)  # or else 1.1 s would be a little over 1,100 ms
    if ms != ms:
        raise Invalid(f"{what} is not a number")
    return math.ceil(max(min(ms, FOREVER), -FOREVER))


def wait_ms(wait: Duration | None) -> int:
    return FOREVER if wait is None else milliseconds(wait, "wait")


def ms_left(ms: int, started: float) -> int:
    """What remains of a wait that began at that time.monotonic()."""
    return ms if ms == FOREVER else max(ms - int((time.monotonic() - started) * 1000), 0)


def option_ms(duration: Duration | None, what: str) -> int:
    """C takes 0 for the default, so only None may become that."""
    return 0 if duration is None else milliseconds(duration, what) or 1


def option_count(count: int | None, what: str, most: int = 2**32 - 1) -> int:
    """Likewise. A limit of 0 must not admit everyone."""
    if count is None:
        return 0
    if not 1 <= operator.index(count) <= most:
        raise Invalid(f"{what} must be from 1 to {most}, not {count}")
    return count


def new_struct(pointer_type: str) -> CData:
    """A struct that begins with its size. Zero is each field's default."""
    made = ffi.new(pointer_type)
    made.size = ffi.sizeof(made[0])
    return made
