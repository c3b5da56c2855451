"""Reentrant, self-renewing, fenced locks on Redis, ZooKeeper, etcd, Kubernetes or a SQL database.

client = holdfast.Client("redis://127.0.0.1:6379")
with client.lock("orders/42", wait=5) as hold:  # or `async with`
    ship(hold.token)
"""

from ._client import Client
from ._errors import (
    AlreadyRan,
    Busy,
    Cancelled,
    Conflict,
    Denied,
    Error,
    Fenced,
    InDoubt,
    Invalid,
    Lost,
    NoMemory,
    NotFound,
    NotOwner,
    Unavailable,
    Unsupported,
)
from ._hold import Hold
from ._lock import Lock
from ._native import lib as _lib
from ._once import Once, Run
from ._records import Record, Records
from ._tasks import Take, Task, TaskCounts, TaskInfo, TaskQueue
from ._values import Data, Duration
from ._values import decode as _decode
from ._watch import Holder, Report, Watch

__version__ = _decode(_lib.hf_version())

__all__ = [
    "AlreadyRan",
    "Busy",
    "Cancelled",
    "Client",
    "Conflict",
    "Data",
    "Denied",
    "Duration",
    "Error",
    "Fenced",
    "Hold",
    "Holder",
    "InDoubt",
    "Invalid",
    "Lock",
    "Lost",
    "NoMemory",
    "NotFound",
    "NotOwner",
    "Once",
    "Record",
    "Records",
    "Report",
    "Run",
    "Take",
    "Task",
    "TaskCounts",
    "TaskInfo",
    "TaskQueue",
    "Unavailable",
    "Unsupported",
    "Watch",
]

# So that a traceback says holdfast.Busy.
for _error in (Error, AlreadyRan, *Error.__subclasses__()):
    _error.__module__ = __name__
