"""Deliberately broken builds: a copy of the source with one change, and faults aimed at it."""

import shutil
import subprocess
from collections.abc import Callable
from typing import NamedTuple

from harness import ROOT
from torture import aimed

LUA = "src/store/redis/lua"


class Breakage(NamedTuple):
    file: str
    sound: str
    broken: str
    scene: Callable
    violation: str  # the summary that the checker must give


BREAKAGES = {
    "release-ignores-the-claim-id": Breakage(
        f"{LUA}/release.lua",
        "string.sub(lone, 1, 34) ~= '1 ' .. ARGV[1]",
        "false",
        aimed.late_release,
        "conflicting holds were valid at once",
    ),
    "deadline-counted-from-the-reply": Breakage(
        "src/core/lease.c",
        "hfi_after(sent, granted_ms)",
        "hfi_after(hfi_now(), granted_ms)",
        aimed.slow_grant,
        "conflicting holds were valid at once",
    ),
    "tokens-restart": Breakage(
        f"{LUA}/mint.lua",
        "clock[1] * 1000000 + clock[2]",
        "1",
        aimed.empty_restart,
        "a token did not rise",
    ),
    "no-wait-for-replicas": Breakage(
        "src/store/redis/native.c",
        "HFI_REDIS_DURABLE | HFI_REDIS_GRANT",
        "0",
        aimed.lagging_failover,
        "conflicting holds were valid at once",
    ),
    "limit-off-by-one": Breakage(
        f"{LUA}/queue.lua",
        "q.holders < c.limit",
        "q.holders <= c.limit",
        aimed.crowd,
        "more holders than the limit",
    ),
    "fence-ignored": Breakage(
        f"{LUA}/record.lua",
        "return {'fenced'}",
        "fence = seen",
        aimed.late_write,
        "a stale token was accepted",
    ),
    "leases-never-end": Breakage(
        f"{LUA}/claim.lua",
        "'NX', 'PX', ARGV[4]",
        "'NX'",
        aimed.dead_holder,
        "a waiter starved although all was healed",
    ),
    "a-counter-for-each-name": Breakage(
        f"{LUA}/mint.lua",
        "return string.format('%d', first)",
        "redis.call('SET', KEYS[1] .. ':last', 1) return string.format('%d', first)",
        aimed.one_off_name,
        "an unused lock was left on the store",
    ),
}


class Workshop:
    """An unoptimised copy of the library and its Redis module, rebuilt for each breakage."""

    def __init__(self, folder):
        self._source, self._binary = folder / "source", folder / "build"
        for part in "cmake", "include", "src":
            shutil.copytree(ROOT / part, self._source / part)
        shutil.copy(ROOT / "CMakeLists.txt", self._source)
        # Neither is wanted, but the project's CMakeLists.txt names them.
        for part in "examples/CMakeLists.txt", "cmake/Install.cmake":
            (self._source / part).parent.mkdir(exist_ok=True)
            (self._source / part).write_text("")
        settings = "-DCMAKE_BUILD_TYPE=None", "-DHOLDFAST_STORES=redis", "-DHOLDFAST_CLI=OFF"
        _cmake("-S", self._source, "-B", self._binary, "-G", "Ninja", *settings)

    def build(self, breakage):
        """Gives the folder for the loader, which is good until the next build."""
        path = self._source / breakage.file
        text = path.read_text()
        count = text.count(breakage.sound)
        assert count == 1, f"{breakage.file} has {breakage.sound!r} {count} times; mend broken.py"
        path.write_text(text.replace(breakage.sound, breakage.broken))
        try:
            _cmake("--build", self._binary)
        finally:
            path.write_text(text)
        return self._binary / "lib"


def _cmake(*arguments):
    done = subprocess.run(["cmake", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
