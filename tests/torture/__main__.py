"""scripts/torture"""

import argparse
import multiprocessing
import secrets
import shutil
import signal
import sys
import textwrap
import threading
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from harness import ROOT
from torture.deployments import DEPLOYMENTS, USUAL
from torture.round import run

OUTPUT = ROOT / "build" / "torture"
STOPPING = threading.Event()  # each process has its own
ROW = "{:<19}{:>9}{:>7}{:>7}{:>9}{:>8}{:>8}{:>7}{:>8}{:>12}"


def positive(text):
    if int(text) < 1:
        raise ValueError
    return int(text)


def parse_arguments():
    parser = argparse.ArgumentParser(
        prog="scripts/torture",
        description="Uses locks and tasks on real servers under faults, and checks the history.",
        epilog=f"Stores: {', '.join(DEPLOYMENTS)}. Exits 0 only if nothing was violated.",
    )
    add = parser.add_argument
    add("--seed", type=int, default=secrets.randbelow(10**6), metavar="N", help="default: random")
    add("--seconds", type=positive, default=30, metavar="S", help="for each store (default: 30)")
    add("--parallel", type=positive, default=1, metavar="N", help="stores at once (default: 1)")
    add("--fault", action="append", default=[], metavar="KIND", help="inject only these kinds")
    add("--keep", action="store_true", help="keep histories that have no violation too")
    add("stores", nargs="*", metavar="STORE", help="default: the usual ones")
    arguments = parser.parse_intermixed_args()
    for name in arguments.stores:
        if name not in DEPLOYMENTS:
            parser.error(f"unknown store {name!r}; choose from {', '.join(DEPLOYMENTS)}")
    return arguments


def stop(_signal, _frame):
    """Once, so that the servers are taken down in peace."""
    if not STOPPING.is_set():
        STOPPING.set()
        raise KeyboardInterrupt


def one_round(name, arguments):
    if STOPPING.is_set():
        raise KeyboardInterrupt
    folder = OUTPUT / f"{name}-{arguments.seed}"
    shutil.rmtree(folder, ignore_errors=True)
    result = run(name, arguments.seed, arguments.seconds, folder, arguments.fault)
    if not result.violations and not arguments.keep:
        shutil.rmtree(folder)
    return result


def figures(result):
    calls = result.grants, result.jobs, result.losses, result.writes["OK"], result.writes["FENCED"]
    return (
        *calls,
        result.tasks.added,
        result.tasks.again,
        result.faults.total(),
        len(result.violations),
    )


def print_row(name, numbers):
    print(ROW.format(name, *(f"{number:,}" for number in numbers)), flush=True)


def main():
    arguments = parse_arguments()
    names = list(dict.fromkeys(arguments.stores or USUAL))
    options = f"--seed {arguments.seed} --seconds {arguments.seconds}"
    options += "".join(f" --fault {kind}" for kind in arguments.fault)
    print(f"scripts/torture {options}\n")
    titles = "grants", "jobs", "lost", "writes", "fenced", "tasks", "again", "faults", "violations"
    print(ROW.format("store", *titles), flush=True)

    results = {}
    with ProcessPoolExecutor(arguments.parallel, multiprocessing.get_context("fork")) as pool:
        rounds = {name: pool.submit(one_round, name, arguments) for name in names}
        for name, outcome in rounds.items():
            if error := outcome.exception():
                print(f"{name:<19}could not be run: {error.__cause__ or error}", flush=True)
            else:
                results[name] = outcome.result()
                print_row(name, figures(results[name]))
    if len(results) > 1:
        print_row("all", map(sum, zip(*map(figures, results.values()), strict=True)))

    faults = sum((result.faults for result in results.values()), Counter())
    counts = ", ".join(f"{count}\0{kind}" for kind, count in sorted(faults.items()))
    print("\n" + textwrap.fill(f"Faults: {counts}", 78, break_on_hyphens=False).replace("\0", " "))
    failed = {name: result for name, result in results.items() if result.violations}
    for name, result in failed.items():
        print(f"\nVIOLATION on {name}: scripts/torture {options} {name}\n\n{result.report}")
    return 1 if failed or len(results) < len(names) else 0


if __name__ == "__main__":
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, stop)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
