"""Task queues: work that is not lost when its worker dies."""

import builtins
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, NamedTuple

from ._errors import InDoubt, Invalid, check
from ._hold import Ending, Hold
from ._loop import Dispatcher, new_tag
from ._native import ffi, lib
from ._request import EventRequest
from ._session import Opener, Use
from ._threads import collect
from ._values import (
    CData,
    Data,
    Duration,
    c_string,
    decode,
    encode,
    milliseconds,
    new_struct,
    option_count,
    option_ms,
    read_bytes,
    to_bytes,
    wait_ms,
)

_FINISH = Ending(lib.hf_task_finish, lib.hf_task_finish_start)
_PUT_BACK = Ending(lib.hf_task_put_back, lib.hf_task_put_back_start)
_STATES = {
    "ready": lib.HF_TASK_READY,
    "delayed": lib.HF_TASK_DELAYED,
    "running": lib.HF_TASK_RUNNING,
    "dead": lib.HF_TASK_DEAD,
}


def _failure(reason: str) -> Ending:
    text = reason.replace("\0", "?").encode(errors="replace")
    return Ending(lib.hf_task_fail, lib.hf_task_fail_start, (text,))


class Task(Hold):
    """One delivery of a task, whose `name` is its queue's. Releasing it finishes the task."""

    id: str
    data: bytes
    attempt: int
    """From 1."""

    def fail(self, reason: str = "") -> None:
        """Delays the task, or after its last attempt keeps it as dead."""
        self._end(_failure(reason))

    async def fail_async(self, reason: str = "") -> None:
        await self._end_async(_failure(reason))

    def put_back(self) -> None:
        """Makes the task ready again, without using up an attempt."""
        self._end(_PUT_BACK)

    async def put_back_async(self) -> None:
        await self._end_async(_PUT_BACK)

    def _accept(self, grant: CData) -> None:
        super()._accept(grant)
        task = ffi.gc(grant.task, lib.hf_task_free)
        self.id = decode(task.id)
        self.data = read_bytes(task.data, task.size)
        self.attempt = task.attempt

    def _ending(self, error: BaseException | None) -> Ending:
        if error is None:
            return _FINISH
        return _failure(repr(error)) if isinstance(error, Exception) else _PUT_BACK


class Take(EventRequest[Task]):
    """What TaskQueue.take() gives: use it with `with` or `async with`."""

    _hold_type = Task

    def __init__(
        self, opener: Opener, queue: str, wait_ms: int, options: CData, label: CData
    ) -> None:
        super().__init__(opener, queue, wait_ms)
        self._options = options
        self._label = options.label = label

    def _start(self, hold: Task, wait_ms: int, events: CData, tag: CData, request: CData) -> int:
        name = self._c_name
        status: int = lib.hf_task_take_start(events, name, wait_ms, self._options, tag, request)
        return status


class TaskCounts(NamedTuple):
    ready: int
    delayed: int
    running: int
    dead: int


@dataclass(frozen=True)
class TaskInfo:
    id: str
    size: int
    attempts: int
    age: timedelta
    reason: str
    """Given for its latest attempt that failed."""


def _copy_info(task: CData) -> TaskInfo:
    age = timedelta(milliseconds=task.age_ms)
    return TaskInfo(decode(task.id), task.size, task.attempts, age, decode(task.reason))


class _Addition:
    """The C arguments of one add, with the memory that they point to."""

    def __init__(self, queue: bytes, data: Data, id: str | None, delay: Duration) -> None:
        value, options = to_bytes(data), new_struct("hf_task_add_options *")
        self._given_id = options.id = c_string(id, "id")
        options.delay_ms = milliseconds(delay, "delay")
        self.args = queue, value, len(value), options
        self.id: CData = ffi.new("char[]", lib.HF_TASK_ID_SIZE)

    def name_in(self, error: InDoubt) -> None:
        error.add_note(f"To be sure of it, add it again with id={decode(self.id)!r}.")


class TaskQueue:
    """What Client.tasks() gives. A task may come again, but never validly to two at once."""

    def __init__(self, opener: Opener, name: str) -> None:
        self.name = name
        self._c_name = encode(name, "queue")
        self._opener = opener

    def add(self, data: Data, *, id: str | None = None, delay: Duration = 0) -> str:
        """Gives the task's id. Raises Conflict if one with that id is ready, delayed or running."""
        addition = _Addition(self._c_name, data, id, delay)
        try:
            self._opener.session().ask(lib.hf_task_add, *addition.args, addition.id)
        except InDoubt as error:
            addition.name_in(error)
            raise
        return decode(addition.id)

    async def add_async(self, data: Data, *, id: str | None = None, delay: Duration = 0) -> str:
        """add(), without blocking the event loop. Cancelling it does not call the task back."""
        addition = _Addition(self._c_name, data, id, delay)
        session, use, tag = self._opener.session(), Use(), new_tag()
        try:
            session.enter(use)
            dispatcher = Dispatcher.of(session)
            check(lib.hf_task_add_start(dispatcher.events, *addition.args, tag, addition.id))
            await dispatcher.reply(tag)
        except InDoubt as error:
            addition.name_in(error)
            raise
        finally:
            session.leave(use)
        return decode(addition.id)

    def take(
        self,
        *,
        wait: Duration | None = None,
        attempts: int | None = None,
        retry_delay: Duration | None = None,
        drain: bool = False,
        lease: Duration | None = None,
        max_hold: Duration | None = None,
        label: str | None = None,
    ) -> Take:
        """The oldest task that is ready. Entering raises Busy if none was for the whole wait, or
        with `drain` NotFound as soon as none is ready, delayed or running.

        Leaving the block finishes the task, and an Exception fails it. A cancellation,
        KeyboardInterrupt or SystemExit puts it back. It is dead after `attempts` (5) have failed or
        been lost. The delay between them starts at `retry_delay` (1 s), and doubles."""
        options = new_struct("hf_task_options *")
        options.attempts = option_count(attempts, "attempts")
        options.retry_delay_ms = option_ms(retry_delay, "retry_delay")
        options.drain = bool(drain)
        options.lease_ms = option_ms(lease, "lease")
        options.max_hold_ms = option_ms(max_hold, "max_hold")
        return Take(self._opener, self.name, wait_ms(wait), options, c_string(label, "label"))

    def count(self) -> TaskCounts:
        """How many tasks are in each state. It blocks."""
        counts = ffi.new("int64_t[]", lib.HF_TASK_STATES)
        self._opener.session().ask(lib.hf_task_count, self._c_name, counts)
        return TaskCounts(**{name: counts[state] for name, state in _STATES.items()})

    def list(
        self, state: Literal["ready", "delayed", "running", "dead"]
    ) -> builtins.list[TaskInfo]:
        """The tasks in that state, without their data. It blocks."""
        if state not in _STATES:
            raise Invalid(f"a task is {', '.join(_STATES)}, and never {state!r}")
        args = self._c_name, _STATES[state]
        return collect(self._opener.session(), lib.hf_task_list, args, "hf_task_info", _copy_info)

    def retry(self, id: str) -> None:
        """Makes a dead task ready, with no attempt used. Raises NotFound if there is none."""
        self._opener.session().ask(lib.hf_task_retry, self._c_name, encode(id, "id"), ffi.NULL)

    def discard(self, id: str) -> None:
        """Removes a dead task for good. Raises NotFound if there is none."""
        self._opener.session().ask(lib.hf_task_discard, self._c_name, encode(id, "id"), ffi.NULL)
