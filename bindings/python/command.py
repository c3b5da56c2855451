#!python
"""The wheel's `holdfast`: replaces itself with the real command, which is inside the package."""

import os
import signal
import sys

# `import holdfast` may lead elsewhere: in an editable install, to the sources.
for folder in sys.path:
    command = os.path.join(folder, "holdfast/bin/holdfast")
    if os.path.isfile(command):
        break
else:
    print("holdfast: the Python package that has the command is not installed", file=sys.stderr)
    sys.exit(127)

# Python has ignored these signals, and may have set LC_CTYPE. A job must inherit neither.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
with open("/proc/self/environ", "rb") as file:
    settings = (setting.partition(b"=") for setting in file.read().split(b"\0"))
environment = {name: value for name, _, value in settings if name}

os.execve(command, sys.argv, environment)
