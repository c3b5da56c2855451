"""What the tests share: real servers, a faulty network, and processes that use the C API."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HOLDFAST_BUILD", ROOT / "build" / "test")).resolve()
BIN = BUILD / "bin"
HOLDFAST = BIN / "holdfast"
