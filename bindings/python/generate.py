"""generate.py OUTPUT: writes the C source of holdfast._native."""

import sys
from pathlib import Path

from cffi import FFI

ffi = FFI()
ffi.cdef(Path(__file__).with_name("native.cdef").read_text())
ffi.set_source("holdfast._native", '#include "native.h"')
ffi.emit_c_code(sys.argv[1])
