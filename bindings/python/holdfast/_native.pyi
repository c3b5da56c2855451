"""The C library, as native.cdef declares it."""

from typing import Any

ffi: Any
lib: Any
