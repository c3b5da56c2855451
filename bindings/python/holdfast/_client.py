"""The way in to everything else."""

from typing import Self

from ._errors import Invalid
from ._lock import Lock, LockOptions, lock_options
from ._native import lib
from ._once import Once
from ._records import Records
from ._session import Opener
from ._tasks import TaskQueue
from ._values import Duration, encode, milliseconds, option_ms, wait_ms
from ._watch import Holder, Watch, holders_of


class Client:
    """Make one for the program. Threads, event loops and forked children may all use it.

    With no URL it uses the configured store. It does not connect until it is used. `lease`
    overrides the URL's. With `wait_for_store`, a wait also sits out a store that was never up."""

    def __init__(
        self, url: str | None = None, *, lease: Duration | None = None, wait_for_store: bool = False
    ) -> None:
        c_url = None if url is None else encode(url, "URL")
        self._opener = Opener(c_url, option_ms(lease, "lease"), wait_for_store)
        self.records = Records(self._opener)

    @property
    def store(self) -> str:
        """The store's URL, without credentials or parameters."""
        return self._opener.store

    def ping(self) -> None:
        """Raises Unavailable or Denied unless the store answers."""
        self._opener.session().ask(lib.hf_ping)

    def lock(
        self,
        name: str,
        *,
        wait: Duration | None = None,
        shared: bool = False,
        limit: int | None = None,
        permits: int | None = None,
        lease: Duration | None = None,
        max_hold: Duration | None = None,
        label: str | None = None,
        reentrant: bool = True,
    ) -> Lock:
        """A lock, for `with` or `async with`. Entering raises Busy if others hold it for the whole
        wait, which has no end by default. Leaving raises Lost if it did not last.

        `shared` makes it a read lock. `limit` makes it a semaphore with that many seats, of which
        it takes `permits`. It is not renewed past `max_hold`. Others see its `label`.

        The thread or task that holds a lock may enter it again, unless `reentrant` is false."""
        options = lock_options(wait, lease, max_hold, label, shared, limit, permits, reentrant)
        return Lock(self._opener, name, options)

    def once(
        self,
        name: str,
        *,
        per: Duration | None = None,
        period: str | None = None,
        local: bool = False,
        retry_failed: bool = False,
        wait: Duration | None = 0,
        lease: Duration | None = None,
        max_hold: Duration | None = None,
        label: str | None = None,
    ) -> Once:
        """A lock that one of all hosts gets in each span of length `per`, or for the text `period`.
        Entering raises AlreadyRan if the period is used, and Busy if another has the lock.

        Spans are counted in UTC, or with `local` in this process's time zone. A run uses up its
        period by starting, or with `retry_failed` only by succeeding. With a `wait`, a caller stays
        until someone has succeeded, and takes over from one who fails."""
        if (per is None) == (period is None):
            raise Invalid("once() needs either per= or period=")
        if per is None and local:
            raise Invalid("local= needs per=")
        options = LockOptions(wait, lease, max_hold, label)
        which = encode(period or "", "period") if per is None else milliseconds(per, "per")
        return Once(self._opener, name, which, local, retry_failed, options)

    def holders(self, name: str) -> tuple[Holder, ...]:
        """Who holds a lock now. It blocks."""
        return holders_of(self._opener.session(), name)

    def watch(self, name: str, *, wait: Duration | None = None) -> Watch:
        """Reports of who holds a lock, for `for` or `async for`: one now, and one at each change
        until the wait is over."""
        return Watch(self._opener, name, wait_ms(wait))

    def tasks(self, queue: str) -> TaskQueue:
        """The task queue of that name, which need not be made first."""
        return TaskQueue(self._opener, queue)

    def close(self) -> None:
        """Ends every wait and later call with Cancelled, and releases the holds from acquire().
        A `with` block that is under way keeps its lock to its end."""
        self._opener.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<holdfast.Client {self.store}>"
