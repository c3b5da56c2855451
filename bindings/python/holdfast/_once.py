"""Work that one of many hosts does once in each period."""

import asyncio
import os
import signal
import time
from collections.abc import Callable

from ._errors import AlreadyRan, Conflict, Error, Lost, check, error_of
from ._hold import Hold
from ._lock import LockOptions
from ._log import logger
from ._native import ffi, lib
from ._request import Request
from ._session import Opener
from ._threads import Call
from ._values import CData, decode, ms_left


def _outcome(error: BaseException | None) -> tuple[int, int]:
    """What the history says of work that ended with this exception: a status and its code."""
    if error is None or (isinstance(error, SystemExit) and error.code in (None, 0)):
        return lib.HF_RUN_SUCCEEDED, 0
    if isinstance(error, KeyboardInterrupt):
        return lib.HF_RUN_KILLED, signal.SIGINT
    if isinstance(error, SystemExit) and isinstance(error.code, int):
        return lib.HF_RUN_FAILED, error.code % 256
    return lib.HF_RUN_FAILED, 1


class Run(Hold):
    """The hold of the one who does a period's work. Its end goes into the job's history."""

    period: str
    _run: CData = None  # an hf_run, once the history has it
    _taking: Call[None] | None = None  # until the caller has been given the work
    _cancel: CData = ffi.NULL  # ends the wait of _taking

    def _record(self, status: int, code: int = 0) -> None:
        result = lib.hf_run_end(self._run, status, code)
        if result != lib.HF_OK:
            logger.warning("%s", error_of(result))

    def _leave(self, error: BaseException | None) -> None:
        self._require_open()
        self._session.call(self._record_and_unlock, error)

    def _record_and_unlock(self, error: BaseException | None) -> None:
        recorded = False
        try:
            if self._run is not None and self._taking is not None:
                self._record(lib.HF_RUN_NOT_STARTED)
            elif self._run is not None:
                recorded = self.held
                self._record(*(_outcome(error) if recorded else (lib.HF_RUN_LOST, 0)))
        finally:
            try:
                super()._leave(error)
            except Lost:
                if recorded:
                    self._record(lib.HF_RUN_LOST)
                raise

    async def _leave_async(self, error: BaseException | None) -> None:
        if isinstance(error, GeneratorExit):
            return self._leave(error)
        await asyncio.wrap_future(Call(lambda: self._leave(error), daemon=False).start())

    def _abandon(self) -> None:
        abandon, taking, cancel = super()._abandon, self._taking, self._cancel
        if taking is None:
            return abandon()
        lib.hf_cancel_fire(cancel)
        taking.withdraw()
        taking.add_done_callback(lambda _: abandon())

    def _join(self) -> None:
        if (taking := self._taking) and taking.thread.is_alive():
            taking.thread.join()

    def _hand_over(self) -> None:
        self._taking, self._cancel = None, ffi.NULL

    def _notify_loss(self, callback: Callable[[Error], None]) -> Callable[[], None]:
        """A blocking call took this hold, so it has no events."""
        loop = asyncio.get_running_loop()
        original = self._call(lib.hf_lost_fd)
        if original < 0:
            raise error_of(lib.HF_NO_MEMORY)
        fd = os.dup(original)  # the library closes its own at the unlock

        def on_readable() -> None:
            loop.remove_reader(fd)
            callback(Lost(f"the lock '{self.name}' was lost"))

        def stop() -> None:
            loop.remove_reader(fd)
            os.close(fd)

        loop.add_reader(fd, on_readable)
        return stop


class Once(Request[Run]):
    """What Client.once() gives: use it with `with` or `async with`."""

    _hold_type = Run

    def __init__(
        self,
        opener: Opener,
        name: str,
        period: bytes | int,
        local: bool,
        retry_failed: bool,
        options: LockOptions,
    ) -> None:
        """`period` is its name, or its length in milliseconds."""
        super().__init__(opener, name, options.wait_ms)
        self._period = period
        self._period_flags = lib.HF_PERIOD_LOCAL if local else 0
        self._run_flags = lib.HF_ONCE_RETRY_FAILED if retry_failed or options.wait_ms > 0 else 0
        self._options = options

    def _take(self, hold: Run) -> None:
        self._start(hold).result()
        hold._hand_over()

    async def _take_async(self, hold: Run) -> None:
        await asyncio.wrap_future(self._start(hold))
        hold.check()
        hold._hand_over()

    def _start(self, run: Run) -> Call[None]:
        made = ffi.new("hf_cancel **")
        check(lib.hf_cancel_new(made))
        cancel = run._cancel = ffi.gc(made[0], lib.hf_cancel_free)
        run._taking = Call(lambda: self._begin(run, cancel))
        return run._taking.start()

    def _begin(self, run: Run, cancel: CData) -> None:
        client, name, started = run._session.client, self._c_name, time.monotonic()
        now = ffi.new("int64_t *")
        if isinstance(self._period, int):
            period = ffi.new("char[]", lib.HF_PERIOD_SIZE)
            check(lib.hf_store_time_wait(client, self._wait_ms, cancel, now))
            check(lib.hf_period_at(now[0], self._period, self._period_flags, period))
        else:
            period = ffi.new("char[]", self._period)
        run.period = decode(period)

        options = self._options.copy()
        options.owner, options.cancel = run._owner, cancel
        begun = ffi.new("hf_run *")
        try:
            if self._wait_ms > 0:
                left = ms_left(self._wait_ms, started) or 1
                check(lib.hf_lock_once_wait(client, name, period, left, options, run._pointer))
            else:
                unused = lib.HF_ONCE_RETRY_FAILED  # hf_run_begin() is what uses up the period
                check(lib.hf_lock_once(client, name, period, unused, options, run._pointer))
            check(lib.hf_run_begin(client, name, period, run.token, self._run_flags, begun))
        except Conflict as used:
            self._say_if_clocks_changed(client, now[0])
            raise AlreadyRan(*used.args) from None
        run._run = begun

    def _say_if_clocks_changed(self, client: CData, now: int) -> None:
        if not isinstance(self._period, int) or self._period_flags:
            return
        status = lib.hf_period_check_offset(client, self._c_name, now, self._period)
        if status == lib.HF_CONFLICT:
            logger.warning("%s; give local=True to count local periods", error_of(status))
