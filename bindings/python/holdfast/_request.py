"""What `with` and `async with` do, for anything that gives a hold."""

import abc
import asyncio
import weakref
from types import TracebackType
from typing import Generic, TypeVar

from ._errors import Error, Lost, NotOwner, check
from ._events import Events
from ._hold import Hold
from ._loop import Dispatcher, new_tag
from ._native import ffi
from ._owners import current_owner
from ._session import Opener
from ._values import CData, encode

H = TypeVar("H", bound=Hold)


class _Guard:
    """Cancels the current task when its hold is lost, as asyncio.timeout() does at its deadline."""

    def __init__(self, hold: Hold) -> None:
        task = asyncio.current_task()
        if task is None:
            raise RuntimeError("'async with' needs an asyncio task")
        self._hold = hold
        self._task = weakref.ref(task)
        self._earlier_cancels = task.cancelling()
        self.loss: Error | None = None
        self._stop = hold._notify_loss(self._cancel)

    def _cancel(self, loss: Error) -> None:
        task = self._task()
        if task is None or not self._hold._open:
            return
        if task is asyncio.current_task():  # it might leave the block before the cancellation came
            task.get_loop().call_soon(self._cancel, loss)
        elif task.cancel(str(loss)):
            self.loss = loss

    def end(self) -> bool:
        """Whether the task was cancelled for the loss, and by nobody else."""
        self._stop()
        task = self._task()
        return bool(self.loss and task and task.uncancel() <= self._earlier_cancels)


class Request(abc.ABC, Generic[H]):
    """It asks for nothing until it is entered. Many threads and tasks may share one."""

    _hold_type: type[H]

    def __init__(self, opener: Opener, name: str, wait_ms: int) -> None:
        self._blocks: dict[H, _Guard | None] = {}  # the `with` blocks under way, oldest first
        self.name = name
        self._c_name = encode(name, "name")
        self._opener = opener
        self._wait_ms = wait_ms

    @abc.abstractmethod
    def _take(self, hold: H) -> None: ...

    @abc.abstractmethod
    async def _take_async(self, hold: H) -> None: ...

    def acquire(self) -> H:
        """For a hold that outlives a block. It lasts until its release(), or the client's end."""
        return self._acquire(in_block=False)

    async def acquire_async(self) -> H:
        """acquire(), without blocking the event loop. A loss does not cancel the task."""
        return await self._acquire_async(in_block=False)

    def __enter__(self) -> H:
        return self._acquire(in_block=True)

    async def __aenter__(self) -> H:
        return await self._acquire_async(in_block=True)

    def _acquire(self, in_block: bool) -> H:
        hold = self._hold_type(self._opener, self.name, current_owner())
        try:
            hold._session.enter(hold)
            self._take(hold)
            if in_block:
                self._blocks[hold] = None
            hold._ends_at_close = not in_block
        except BaseException:
            self._blocks.pop(hold, None)
            hold._abandon()
            raise
        return hold

    async def _acquire_async(self, in_block: bool) -> H:
        hold = self._hold_type(self._opener, self.name, current_owner())
        try:
            hold._session.enter(hold)
            await self._take_async(hold)
            if in_block:
                self._blocks[hold] = _Guard(hold)
            hold._ends_at_close = not in_block
            hold.check()  # other tasks have run since the grant, perhaps for longer than its lease
        except BaseException:
            if guard := self._blocks.pop(hold, None):
                guard.end()
            hold._abandon()
            raise
        return hold

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        hold = self._innermost()
        try:
            self._blocks.pop(hold, None)  # before the unlock lets the next block begin
            if hold._open or hold._taken_away:
                hold._leave(error)
        except Lost:
            if _yields_to_loss(error):
                raise
        finally:
            if hold._open:  # a signal handler raised on the way
                hold._abandon()

    async def __aexit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        hold = self._innermost()
        guard = self._blocks.pop(hold)
        loss = guard.loss if guard and guard.end() else None
        if loss and isinstance(error, asyncio.CancelledError):
            error = loss
        try:
            if hold._open or hold._taken_away:
                await hold._leave_async(error)
        except Lost:
            if _yields_to_loss(error):
                raise
        if loss and error is loss:
            raise loss

    def _innermost(self) -> H:
        holds = [*self._blocks]
        if len(holds) == 1:
            return holds[0]
        owner = current_owner()
        for hold in reversed(holds):
            if hold._owner == owner:
                return hold
        # A framework may enter a block on one thread and leave it on another.
        if len({hold._owner for hold in holds}) != 1:
            raise NotOwner("this thread or task has not entered the block that it is leaving")
        return holds[-1]

    def __del__(self) -> None:
        """A KeyboardInterrupt can come just as __exit__() is called, and prevent all of it."""
        for hold in getattr(self, "_blocks", ()):
            hold._abandon()


def _yields_to_loss(error: BaseException | None) -> bool:
    """A loss replaces an ordinary exception, but never an order to stop."""
    return error is None or isinstance(error, Exception)


class EventRequest(Request[H]):
    """A request that the C library can answer with an event."""

    @abc.abstractmethod
    def _start(self, hold: H, wait_ms: int, events: CData, tag: CData, request: CData) -> int: ...

    def _take(self, hold: H) -> None:
        self._take_by_event(hold, self._wait_ms)

    def _take_by_event(self, hold: H, wait_ms: int) -> None:
        with Events(hold._session) as events:
            try:
                check(self._start(hold, wait_ms, events.pointer, ffi.NULL, ffi.NULL))
                while not events.read():
                    events.sleep()
            finally:
                hold._pointer[0] = events.event.hold  # for the caller to release, if it must
            if error := events.error():
                raise error
            hold._accept(events.event)

    async def _take_async(self, hold: H) -> None:
        dispatcher = Dispatcher.of(hold._session)
        hold._tag, request = new_tag(), ffi.new("hf_request *")
        check(self._start(hold, self._wait_ms, dispatcher.events, hold._tag, request))
        hold._accept(await dispatcher.reply(hold._tag, request))
