#!python
"""The wheel's `holdfast`: replaces itself with the real command, which is inside the package."""

import importlib.util
import os
import signal
import sys

package = importlib.util.find_spec("holdfast")
if package is None or package.origin is None:
    sys.exit("holdfast: the Python package that has the command is not installed")

# Python has ignored these signals, and may have set LC_CTYPE. A job must inherit neither.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
with open("/proc/self/environ", "rb") as file:
    settings = (setting.partition(b"=") for setting in file.read().split(b"\0"))
environment = {name: value for name, _, value in settings if name}

os.execve(os.path.join(os.path.dirname(package.origin), "bin/holdfast"), sys.argv, environment)
