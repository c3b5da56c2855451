"""The rows about what holdfast costs its own host."""

import re
import subprocess
from pathlib import Path

from harness import BIN
from harness.process import program
from runner.compare import time_commands
from runner.drivers import run_once
from runner.lines import Line
from runner.stage import redis_url


def reentry(stage):
    work, count = "Re-entry", 1000000
    command = [BIN / "bench-reentry", redis_url(stage.redis), count]
    trace = stage.folder / "trace"
    run_once(program("strace"), "-o", trace, *command)
    _, between, _ = re.split(r"^getppid.*\n", trace.read_text(), flags=re.MULTILINE)
    calls = len(between.splitlines())
    yield Line(work, "system calls in a million", [calls], target="≤ 0", is_count=True)
    times = [run_once(*command)["elapsed_ns"] / count for _ in range(stage.repeats)]
    yield Line(work, "ns to lock and unlock", times)


def many_locks(stage):
    count, lease_ms, leases = (10000, 6000, 1) if stage.smoke else (100000, 9000, 5)
    url = f"{redis_url(stage.redis)}?lease={lease_ms}ms"
    few = run_once(BIN / "bench-many", url, count // 10, lease_ms)
    many = run_once(BIN / "bench-many", url, count, lease_ms * leases)

    work = f"Redis, {count:,} locks held by one client"
    for unit, value, target in (
        (f"lost in {leases} leases of {lease_ms // 1000} s", many["lost"] + few["lost"], "≤ 0"),
        ("threads of the library", many["threads"], "≤ 3"),
        ("bytes a lock", many["bytes"] / count, "≤ 1024"),
    ):
        yield Line(work, unit, [value], target=target, is_count=True, is_headline=True)

    def costs_ns(sample, locks):
        waited = sample["lock_ns"] + sample["unlock_ns"]
        per_renewal = sample["holding_cpu_ns"] / sample["renewals"]
        return sample["calling_cpu_ns"] / locks, per_renewal, waited / locks

    # The elapsed time has no target, since it includes waiting behind the other locks' renewals.
    units = ("of client CPU to lock and unlock", "of client CPU a renewal", "to lock and unlock")
    costs = (costs_ns(many, count), costs_ns(few, count // 10))
    for unit, target, cost, base in zip(units, ("≤ 1.25", "≤ 1.25", ""), *costs, strict=True):
        yield Line(
            work, f"µs {unit}", [cost / 1000], f"{count // 10:,} locks", [base / 1000], target
        )


def _own_processes(pid):
    """The process, and those of its descendants that are forks of it."""
    yield Path(f"/proc/{pid}")
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout
    for child in children.split():
        if Path(f"/proc/{child}/exe").samefile(f"/proc/{pid}/exe"):
            yield from _own_processes(child)


def _memory_kb(run):
    """Rss and Pss, each summed over the command and its guards while a job runs."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*run, "sh", "-c", "echo; exec cat"], **pipes) as process:
        assert process.stdout.readline(), "the job did not start"
        maps = [(folder / "smaps_rollup").read_text() for folder in _own_processes(process.pid)]
    assert len(maps) > 1, "found no guard"
    return [
        sum(int(re.search(rf"^{field}: +(\d+)", text, re.MULTILINE)[1]) for text in maps)
        for field in ("Rss", "Pss")
    ]


def command(stage):
    work = "`holdfast run NAME -- true` on Redis"
    run = [stage.installed_command, "run", "--store", redis_url(stage.redis), "bench", "--"]
    ours, theirs = time_commands(stage, [*run, "true"], ["flock", stage.folder / "flock", "true"])
    yield Line(work, "µs, median", ours, "`flock FILE true`", theirs, "≤ 2", role="floor")

    resident, proportional = zip(*(_memory_kb(run) for _ in range(stage.repeats)), strict=True)
    yield Line(
        work, "kB resident, with the guards", list(resident), target="< 5000", is_headline=True
    )
    yield Line(work, "kB with shared pages divided (PSS)", list(proportional))
