"""One level of a hold, from the moment it is asked for until it is released."""

import contextlib
from collections.abc import Callable
from typing import NamedTuple

from ._errors import Error, Lost, NotOwner, Unavailable, check
from ._log import logger
from ._loop import Dispatcher, identity, new_tag
from ._native import ffi, lib
from ._session import Opener, Use
from ._values import CData, c_string, option_count


class Ending(NamedTuple):
    """A way to end a hold: the blocking C function, its twin for events, and their arguments."""

    call: Callable[..., int]
    start: Callable[..., int]
    args: tuple[object, ...] = ()


_UNLOCK = Ending(lib.hf_unlock, lib.hf_unlock_start)


class Hold(Use):
    """A lock that is held. It renews itself until it is released, and any thread may use it."""

    def __init__(self, opener: Opener, name: str, owner: int) -> None:
        self.name = name
        self._opener = opener  # which closes the session when nothing refers to it
        self._session = opener.session()
        self._owner = owner
        self._pointer: CData = ffi.new("hf_hold *")  # zeroed, and so harmless, until it is granted
        self._tag: CData = None  # of the event that granted it
        self._open = True
        self._taken_away = False

    @property
    def token(self) -> int:
        """The fencing token, which rises from each exclusive hold of a name to the next."""
        token: int = lib.hf_token(self._pointer[0])
        return token

    @property
    def held(self) -> bool:
        """Whether the lock is certainly held. It answers from memory, and False is final."""
        try:
            self.check()
        except Error:
            return False
        return True

    @property
    def remaining(self) -> float:
        """The seconds for which the lock stays held if no renewal succeeds."""
        try:
            return self._call(lib.hf_remaining_ms) / 1000
        except Error:
            return 0

    def check(self) -> None:
        """Raises Lost unless the lock is certainly held. It answers from memory."""
        check(self._call(lib.hf_check))

    def renew(self) -> None:
        """Renews now, for work that needs a whole lease ahead of it. It blocks."""
        check(self._call(lib.hf_renew))

    def set_label(self, label: str | None) -> None:
        """Changes what others see of this holder. It blocks."""
        check(self._call(lib.hf_set_label, c_string(label, "label")))

    def downgrade(self, limit: int | None = None) -> None:
        """Makes an exclusive hold shared, with no moment at which it is not held. It blocks."""
        check(self._call(lib.hf_downgrade, option_count(limit, "limit")))

    def release(self) -> None:
        """Releases the lock, and raises Lost if it did not last."""
        self._leave(None)

    async def release_async(self) -> None:
        """release(), without blocking the event loop."""
        await self._leave_async(None)

    def __repr__(self) -> str:
        return f"<holdfast.{type(self).__name__} {self.name!r} token={self.token}>"

    def _accept(self, grant: CData) -> None:
        self._pointer[0] = grant.hold

    def _require_same_process(self) -> None:
        if self._session.inherited:
            raise Lost(f"'{self.name}' is held by the process that this one was forked from")

    def _require_open(self) -> None:
        self._require_same_process()
        if self._taken_away:
            raise Lost(f"'{self.name}' was released, as its client was closed or its lock freed")
        if not self._open:
            raise NotOwner(f"this hold of '{self.name}' has been released")

    def _call(self, function: Callable[..., int], *args: object) -> int:
        self._require_open()
        return self._session.call(function, self._pointer[0], *args)

    def _ending(self, error: BaseException | None) -> Ending:
        """For work that ended with this exception."""
        return _UNLOCK

    def _leave(self, error: BaseException | None) -> None:
        self._end(self._ending(error))

    async def _leave_async(self, error: BaseException | None) -> None:
        if isinstance(error, GeneratorExit):  # the coroutine is going, perhaps after its loop
            return self._leave(error)
        await self._end_async(self._ending(error))

    def _end(self, ending: Ending) -> None:
        # A second unlock would end an outer level. Python neither switches threads nor runs a
        # signal handler between this swap and the C call, so there is exactly one.
        was_open, self._open = self._open, False
        if not was_open:
            return self._require_open()
        try:
            if status := ending.call(self._pointer[0], *ending.args):
                self._require_same_process()
                check(status)
        except Unavailable as error:
            self._say_unconfirmed(error)
        finally:
            self._session.leave(self)

    async def _end_async(self, ending: Ending) -> None:
        self._require_open()
        dispatcher = Dispatcher.of(self._session)
        if not self._tag and identity(self._pointer[0]) in dispatcher.on_loss:
            # This level has no events, so ending it by one would silence the block around it.
            # That block keeps the lock, and so the call does not wait for the store.
            return self._end(ending)
        tag = self._tag or new_tag()
        was_open, self._open = self._open, False
        if not was_open:
            return self._require_open()
        try:
            check(ending.start(dispatcher.events, self._pointer[0], *ending.args, tag))
            await dispatcher.reply(tag)
        except Unavailable as error:
            self._say_unconfirmed(error)
        finally:
            self._session.leave(self)

    def _say_unconfirmed(self, error: Unavailable) -> None:
        """The work was protected to its end, and an exception would invite doing it again."""
        logger.warning("the store has not confirmed the release of '%s': %s", self.name, error)

    def _abandon(self) -> None:
        if self._open:
            with contextlib.suppress(Error):
                self._leave(GeneratorExit())
            self._taken_away = True

    def _notify_loss(self, callback: Callable[[Error], None]) -> Callable[[], None]:
        """Has the running loop call `callback` if the hold is lost. The result undoes that."""
        listeners = Dispatcher.of(self._session).on_loss
        key = identity(self._pointer[0])
        callbacks = listeners.setdefault(key, [])
        callbacks.append(callback)

        def stop() -> None:
            callbacks.remove(callback)
            if not callbacks:
                listeners.pop(key, None)

        return stop
