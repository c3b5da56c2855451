"""Versioned records: optimistic locking on any store."""

from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue

from ._errors import NotFound
from ._native import ffi, lib
from ._session import Opener
from ._threads import Call
from ._values import FOREVER, CData, Data, Duration, encode, option_count, read_bytes, to_bytes
from ._values import wait_ms as to_wait_ms


@dataclass(frozen=True)
class Record:
    value: bytes
    version: int


def _copy(record: CData) -> Record | None:
    return Record(read_bytes(record.value, record.size), record.version) if record.version else None


def _fence(token: int | None) -> int:
    return option_count(token, "fence", FOREVER)


def _expected(version: int | None) -> int:
    if version is None:
        any_version: int = lib.HF_VERSION_ANY
        return any_version
    return version and option_count(version, "a version", FOREVER)


def update_record(current: CData, value: CData, size: CData, handle: CData) -> int:
    replacement = ffi.from_handle(handle)(_copy(current))
    if replacement is not None:
        value[0], size[0] = ffi.from_buffer(replacement), len(replacement)
    status: int = lib.HF_CANCELLED if replacement is None else lib.HF_OK
    return status


ffi.def_extern(error=lib.HF_CANCELLED)(update_record)


class Records:
    """Each call blocks. Its `fence` is the token of an exclusive hold: once a record has seen a
    higher one, the call raises Fenced. A write whose reply was lost raises InDoubt."""

    def __init__(self, opener: Opener) -> None:
        self._opener = opener

    def get(self, key: str, *, fence: int | None = None) -> Record | None:
        record = ffi.new("hf_record *")
        try:
            self._opener.session().ask(lib.hf_record_get, encode(key, "key"), _fence(fence), record)
            return _copy(record)
        except NotFound:
            return None
        finally:
            lib.free(record.value)

    def put(
        self, key: str, value: Data, *, expected: int | None = None, fence: int | None = None
    ) -> int:
        """Gives the new version. Raises Conflict unless the old one is `expected`, where 0 means
        that there is no record."""
        data, version = to_bytes(value), ffi.new("int64_t *")
        args = encode(key, "key"), data, len(data), _expected(expected), _fence(fence), version
        self._opener.session().ask(lib.hf_record_put, *args)
        return int(version[0])

    def delete(self, key: str, *, expected: int | None = None, fence: int | None = None) -> bool:
        """Whether there was a record. `expected` is as for put()."""
        args = encode(key, "key"), _expected(expected), _fence(fence)
        try:
            self._opener.session().ask(lib.hf_record_delete, *args)
        except NotFound:
            return False
        return True

    def update(
        self,
        key: str,
        change: Callable[[bytes | None], Data],
        *,
        wait: Duration | None = None,
        fence: int | None = None,
    ) -> Record:
        """Writes change(value), and starts again whenever another writer came between. Raises
        Conflict if the wait runs out first. If `change` raises, nothing is written."""
        session, version = self._opener.session(), ffi.new("int64_t *")
        # The C call waits on another thread, and hands each value to this one.
        questions: SimpleQueue[tuple[Record | None] | None] = SimpleQueue()
        answers: SimpleQueue[bytes | None] = SimpleQueue()
        latest: bytes | None = None  # kept for as long as C points at it

        def consult(current: Record | None) -> bytes | None:
            nonlocal latest
            questions.put((current,))
            latest = answers.get()
            return latest

        args = encode(key, "key"), to_wait_ms(wait), _fence(fence), lib.update_record
        handle = ffi.new_handle(consult)
        try:
            call = Call(lambda: session.ask(lib.hf_record_update, *args, handle, version)).start()
            call.add_done_callback(lambda _: questions.put(None))
            for (current,) in iter(questions.get, None):
                answers.put(to_bytes(change(current.value if current else None)))
        finally:
            answers.put(None)
        call.result()
        return Record(latest or b"", version[0])
