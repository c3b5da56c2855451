"""Who is asking. C's default owner is the thread, which would let all of a thread's tasks into one
lock. So each task, greenlet and thread has an owner key of its own."""

import asyncio
import itertools
import sys
import threading
import weakref
from contextvars import ContextVar
from typing import Any


class _Thread(threading.local):
    """A pool may run unrelated jobs on one thread, each in a context of its own, and a job may
    return with its lock held. So the key belongs to the thread and the context together."""

    def __init__(self) -> None:
        self.key = ContextVar("holdfast_owner", default=0)


_keys = itertools.count(1)
_task_keys: weakref.WeakKeyDictionary[object, int] = weakref.WeakKeyDictionary()
_thread = _Thread()


def new_owner() -> int:
    return next(_keys)


def current_owner() -> int:
    task = _current_task()
    if task is not None:
        return _task_keys.get(task) or _task_keys.setdefault(task, new_owner())
    key = _thread.key.get()
    if not key:
        _thread.key.set(key := new_owner())
    return key


def _current_task() -> Any:
    loop = asyncio._get_running_loop()
    if loop is not None and (task := asyncio.current_task(loop)) is not None:
        return task
    if "trio.lowlevel" in sys.modules:
        try:
            return sys.modules["trio.lowlevel"].current_task()
        except (RuntimeError, AttributeError):  # no task, or a half-done import
            pass
    if "greenlet" in sys.modules:
        try:
            current = sys.modules["greenlet"].getcurrent()
        except AttributeError:
            return None
        return None if current.parent is None else current  # the first one is the thread itself
    return None
