import argparse
import itertools
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from harness.process import PATIENCE
from runner import (
    backlog,
    etcd,
    flights,
    footprint,
    locks,
    pops,
    python,
    report,
    runs,
    server_runs,
    snapshot,
    tasks,
    updates,
    waiting,
    watches,
)
from runner.lines import Line, table
from runner.race import prove_that_overlap_is_noticed
from runner.stage import Stage


def _by_name(*rows):
    return {row.__name__.replace("_", "-"): row for row in rows}


# The rows of each table of docs/performance.md.
TABLES = {
    "table": _by_name(
        flights.in_flight,
        locks.many_names,
        flights.many_threads,
        locks.uncontended,
        locks.threads,
        locks.distant_threads,
        locks.clients,
        locks.crowd,
        locks.handover,
        locks.distant_handover,
        locks.replica,
        locks.zookeeper,
        locks.postgres,
        locks.databases,
        flights.in_flight_cluster,
        flights.in_flight_postgres,
        flights.in_flight_sqlite,
        waiting.waiting,
        waiting.waiting_postgres,
        waiting.waiting_mariadb,
        runs.runs_sqlite,
        server_runs.runs_postgres,
        server_runs.runs_mariadb,
        snapshot.snapshot_postgres,
        snapshot.snapshot_mariadb,
        snapshot.snapshot_sqlite,
        footprint.reentry,
        footprint.many_locks,
        footprint.command,
    ),
    "table of etcd": _by_name(etcd.etcd, etcd.etcd_command),
    "table of Python": _by_name(python.python_thread, python.python_tasks),
    "table of watches": _by_name(watches.watch),
    "table of updates": _by_name(updates.row_updates),
    "table of queues": _by_name(
        tasks.tasks_redis,
        tasks.tasks_postgres,
        backlog.backlog_redis,
        backlog.backlog_postgres,
        backlog.backlog_mariadb,
        backlog.backlog_sqlite,
        pops.idle_pops,
    ),
}
ROWS = {name: row for rows in TABLES.values() for name, row in rows.items()}


def parse_arguments():
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Measures holdfast and its peers side by side, on real servers on loopback.",
        epilog=f"rows: {' '.join(ROWS)}",
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="the rows to run; all by default")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--smoke", action="store_true", help="run briefly and check only counts; keep no figure"
    )
    mode.add_argument(
        "--alone",
        type=int,
        metavar="SECONDS",
        help="run only holdfast, once and for this long, as for a profiler; keep no figure",
    )
    mode.add_argument(
        "--publish",
        action="store_true",
        help="run nothing; rewrite each table of docs/performance.md whose rows all have figures",
    )
    arguments = parser.parse_args()
    for name in set(arguments.rows) - set(ROWS):
        parser.error(f"there is no row '{name}'; the rows are {', '.join(ROWS)}")
    if arguments.publish and arguments.rows:
        parser.error("--publish takes no rows")
    if arguments.alone is not None and not 1 <= arguments.alone <= PATIENCE:
        parser.error(f"--alone takes from 1 to {PATIENCE} seconds")
    return arguments


def stolen_seconds():
    """How long, on average, a hypervisor has kept each core from running."""
    ticks = int(Path("/proc/stat").read_text().split()[8])
    return ticks / os.sysconf("SC_CLK_TCK") / os.cpu_count()


def measure(names, smoke, alone):
    run = time.time_ns()
    # Under /var/tmp, because /tmp is often in memory, where a sync costs nothing.
    with (
        tempfile.TemporaryDirectory(prefix="holdfast-bench-", dir="/var/tmp") as folder,
        Stage(Path(folder), smoke, alone) as stage,
    ):
        if not alone:
            prove_that_overlap_is_noticed(stage)
        for name in names:
            start, stolen = time.monotonic(), stolen_seconds()
            lines = list(ROWS[name](stage))
            if alone:
                lines = [next(same) for _, same in itertools.groupby(map(Line.unopposed, lines))]
            took, stolen = time.monotonic() - start, stolen_seconds() - stolen
            print(f"{name}: {took:.0f} s, {stolen / took:.0%} stolen", file=sys.stderr)
            if not smoke and not alone:
                report.save(name, lines, run, stolen / took)
            yield from lines


def main():
    arguments = parse_arguments()
    if arguments.publish:
        report.publish(TABLES)
        return
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))  # so that the servers stop
    lines = list(measure(arguments.rows or ROWS, arguments.smoke, arguments.alone))
    print(table([line for line in lines if line.is_count or not arguments.smoke]), end="")
    misses = [
        f"{line.work}: {line.value:g} {line.unit}, but the target is {line.target}"
        for line in lines
        if line.is_count and not line.met
    ]
    sys.exit("\n".join(misses) or None)


main()
