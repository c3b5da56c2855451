"""One round on one deployment: storms of faults, each followed by a test of progress."""

import contextlib
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from harness.process import PATIENCE, now
from torture import tasks
from torture.checker import STARVATION, check
from torture.clients import NAMES, Jobs, WallClock, Worker
from torture.deployments import DEPLOYMENTS
from torture.faults import client_faults, inject
from torture.history import SECOND, STARTS, History, Journal
from torture.report import report
from torture.schedule import storms
from torture.signals import SignalledJobs

WORKERS, JOB_LOOPS, TASK_JOB_LOOPS = 6, 2, 2
THREADS = 12, 4  # in a worker without a link, and with one
PROBE_WAIT = STARVATION / SECOND + 1


class Result(NamedTuple):
    grants: int  # of locks
    jobs: int  # among the grants
    starts: int  # among the grants, those that came as events
    losses: int
    writes: Counter  # by status
    faults: Counter  # by kind
    tasks: tasks.Figures
    violations: list
    report: str


@contextlib.contextmanager
def server_folder():
    """A folder that a server's own user can reach."""
    with tempfile.TemporaryDirectory(prefix="holdfast-", ignore_cleanup_errors=True) as name:
        Path(name).chmod(0o755)
        yield Path(name)


def _each(function, items):
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(function, items))


def _lacks(deployment):
    return {"TORTURE_NO_RECORDS": "1"} if "records" in deployment.store.lacks else {}


def _clients(stack, deployment, journal, seed):
    """Half of each kind go through a link of their own, and a third have a clock to step."""
    counts = {Worker: WORKERS, Jobs: JOB_LOOPS}
    if deployment.has_tasks:
        counts[tasks.TaskJobs] = TASK_JOB_LOOPS
    for kind, count in counts.items():
        for index in range(count):
            name = f"{kind.__name__.lower()}{index + 1}"
            link = deployment.link() if index % 2 else None
            if not link:
                deployment.direct_clients.append(name)
            stepped = deployment.steps_clocks and index % 3 == 0
            env = {"TORTURE_SHARED_MODES": " ".join(deployment.shared_modes)}
            env |= _lacks(deployment)
            if kind is tasks.TaskJobs:
                stepped &= deployment.has_own_clock
            elif deployment.has_tasks and (deployment.has_own_clock or not stepped):
                env["TORTURE_TASKS"] = "1"
            wall_clock = WallClock(journal.folder / f"{name}.clock") if stepped else None
            options = {"threads": THREADS[bool(link)]} if kind is Worker else {}
            url = deployment.url(link)
            client = kind(journal, name, url, seed, link, wall_clock, env, **options)
            stack.callback(client.close)
            yield client.start()


def _run_steps(journal, steps):
    for step in steps:
        time.sleep(step.delay)
        inject(journal, step.fault, lambda length=step.length: time.sleep(length))


def probe(worker, name):
    """All is healed, so the lock must come. The read shows whether the last write is there."""
    if not worker.lock(name, PROBE_WAIT):
        return False
    worker.ask("read")
    worker.ask("unlock")
    return True


def _probe_all(workers, first):
    """Every worker and every name, paired differently each time."""
    names = [*NAMES][first % len(NAMES) :] + [*NAMES][: first % len(NAMES)]
    shares = [(worker, names[index :: len(workers)]) for index, worker in enumerate(workers)]
    return all(_each(lambda share: all(probe(share[0], name) for name in share[1]), shares))


@contextlib.contextmanager
def _easing_off(deployment, workers):
    """For every probe among busy threads. With all healed, a store stays unavailable only if it is
    overloaded, so they then ease off. A layout with no queue promises a waiter nothing while others
    keep asking."""
    pace = "ease-off" if deployment.serves_in_order else "stand-back"
    _each(lambda worker: worker.ask(pace), workers)
    yield
    _each(lambda worker: worker.ask("go-on"), workers)


def look_for_residue(journal, store, worker, patience=PATIENCE):
    """With the clients idle but open. A SQL store is swept by the use of some other name."""
    deadline = now() + patience
    while left := [item for item in map(str, store.residue()) if not _is_meant_to_stay(item)]:
        if now() > deadline:
            journal.note("residue", "store", ", ".join(left[:5]))
            return
        time.sleep(0.1)
        for _ in range(4):
            if worker.lock("/sweeper", 0):
                worker.ask("unlock")


def _is_meant_to_stay(item):
    return any(word in item for word in ("record-", "sweeper", *tasks.QUEUES))


def _drain_queues(deployment, journal, workers):
    drainer = tasks.Drainer(journal, "drainer", deployment.url(None))
    _each(lambda one: one.drain() if one is drainer else tasks.drain(one), [drainer, *workers])
    tasks.take_census(workers[0])


def _play(stack, deployment, journal, seed, seconds, kinds):
    clients = list(_clients(stack, deployment, journal, seed))
    workers = [client for client in clients if isinstance(client, Worker)]
    faults = [fault for client in clients for fault in client_faults(client)]
    env = _lacks(deployment)
    faults += SignalledJobs(journal, "signalled", deployment.url(None), seed, env=env).faults()
    lists = faults, deployment.outages(), deployment.maintenance(workers)
    lists = [[fault for fault in one if not kinds or fault.kind in kinds] for one in lists]
    if unknown := set(kinds) - {fault.kind for one in lists for fault in one}:
        raise LookupError(f"it has no fault called {min(unknown)!r}")
    _each(lambda worker: worker.ask("ping"), workers)
    with _easing_off(deployment, workers):
        probe(workers[0], "/sweeper")  # the store then has the tables or nodes that faults need

    end = now() + seconds
    for number, storm in enumerate(storms(seed, *lists)):
        _each(lambda steps: _run_steps(journal, steps), storm)
        with _easing_off(deployment, workers):
            progress = _probe_all(workers, number)
        if not progress or now() >= end:
            break

    _each(lambda client: client.ask("rest") if client in workers else client.close(), clients)
    if deployment.has_tasks:
        _drain_queues(deployment, journal, workers)
    _probe_all(workers, 0)
    look_for_residue(journal, deployment, workers[0])


def judge(folder):
    history = History.read(folder)
    violations = check(history)
    holds = [hold for hold in history.holds if not hold.is_delivery]
    return Result(
        grants=len(holds),
        jobs=sum(hold.grant.kind == "job" for hold in holds),
        starts=sum(hold.grant.kind in STARTS for hold in holds),
        losses=sum(any(e.status == "LOST" for e in hold.events) for hold in holds),
        writes=Counter(event.status for event in history.events if event.kind == "write"),
        faults=Counter(fault.name for fault in history.faults),
        tasks=tasks.figures(history),
        violations=violations,
        report=report(history, violations, folder),
    )


def run(name, seed, seconds, folder, kinds=()):
    """Leaves the history, and a picture of each kind of violation, in `folder`.

    With `kinds`, it injects no other faults.
    """
    journal = Journal(folder)
    with contextlib.ExitStack() as stack:
        deployment = DEPLOYMENTS[name](stack.enter_context(server_folder()), journal)
        stack.callback(deployment.close)
        deployment.start()
        _play(stack, deployment, journal, f"{seed} {name}", seconds, kinds)
    return judge(folder)
