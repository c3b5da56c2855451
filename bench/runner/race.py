"""Runs libraries in turn on one workload, so that a drift of the machine's speed touches all."""

import dataclasses
from collections import Counter
from typing import NamedTuple

from runner.drivers import LIBRARIES, Driver
from runner.stage import Stage

# What a client sends; the server also counts the commands inside scripts.
SCRIPTS = ("eval", "evalsha")
CLIENT_COMMANDS = (*SCRIPTS, "subscribe", "unsubscribe", "ping", "wait", "info", "role", "hello")

# HotSpot's optimising compiler takes up a method after 15,000 calls at most.
WARM_GRANTS = 20000
FIRST_WARM_UP_S, LATER_WARM_UP_S = 30, 6


class BrokenLock(Exception):
    pass


class Load(NamedTuple):
    threads: int = 1
    names: int = 1
    work_us: int = 0
    readers: int = 0
    verb = "load"


class Flight(NamedTuple):
    slots: int
    verb = "flight"


class Handover(NamedTuple):
    hold_us: int
    verb = "handover"


Workload = Load | Flight | Handover


@dataclasses.dataclass
class Entrant:
    library: str
    url: str
    workload: Workload
    clients: int = 1
    samples: list = dataclasses.field(default_factory=list)
    connections: int = 0  # that it has opened, and not closed
    id: int = -1

    def __post_init__(self) -> None:
        """An API that does not block has a lock in flight where the others have a thread."""
        if LIBRARIES[self.library].async_api_of and isinstance(self.workload, Load):
            assert self.workload == Load(self.workload.threads, self.workload.threads)
            self.workload = Flight(self.workload.threads)

    @property
    def opens(self) -> str:
        return LIBRARIES[self.library].async_api_of or self.library

    @property
    def label(self):
        return LIBRARIES[self.library].label

    def each(self, figure):
        return [figure(sample) for sample in self.samples]


def _driver(stage: Stage, entrant: Entrant) -> Driver:
    return stage.driver(LIBRARIES[entrant.library].process)


def _ask(stage, entrant, *words):
    return _driver(stage, entrant).ask(*words)


def _open(stage, entrant):
    entrant.id = _ask(stage, entrant, "open", entrant.opens, entrant.url, entrant.clients)["id"]


def _run(stage, entrant, ms, workload=None):
    workload = workload or entrant.workload
    cpu_us = _driver(stage, entrant).cpu_us()
    sample = _ask(stage, entrant, workload.verb, entrant.id, ms, *workload)
    if sample.get("errors"):
        raise BrokenLock(f"{entrant.label} let two holders in at once: {sample}")
    return {**sample, "ms": ms, "client_cpu_us": _driver(stage, entrant).cpu_us() - cpu_us}


def _is_compiled(sample):
    return sample["compiling_ms"] < sample["ms"] / 20


def _compile(stage, library, url):
    """Takes a JVM through the library's free and contended paths until its compiler rests."""
    entrant = Entrant(library, url, Load(threads=16, names=16), clients=2)
    _open(stage, entrant)
    grants = 0
    for _ in range(FIRST_WARM_UP_S):
        samples = [_run(stage, entrant, 500), _run(stage, entrant, 500, Load(threads=4))]
        grants += sum(sample["grants"] for sample in samples)
        if grants >= WARM_GRANTS and all(map(_is_compiled, samples)):
            break
    _ask(stage, entrant, "close")


def _warm_up(stage, entrant):
    if stage.smoke or not LIBRARIES[entrant.library].is_java:
        _run(stage, entrant, 100 if stage.smoke else 300)
        return
    for _ in range(LATER_WARM_UP_S):
        if _is_compiled(_run(stage, entrant, 1000)):
            return


def redis_counters(watcher):
    if not watcher:
        return Counter()
    info = watcher.info("all")

    def total(commands, field):
        return sum(info.get(f"cmdstat_{command}", {}).get(field, 0) for command in commands)

    return Counter(
        commands=total(CLIENT_COMMANDS, "calls"),
        script_us=total(SCRIPTS, "usec"),
        server_cpu_us=(info["used_cpu_sys"] + info["used_cpu_user"]) * 1e6,
    )


def race(stage, entrants, near_url=None, redis=None, most_repeats=None):
    """Fills in the entrants' samples, with the counters of the server `redis` if it is given.
    Java libraries have their first warm-up on `near_url`, if that is quicker than their own.
    Under --alone, only the first entrant runs."""
    running = entrants[:1] if stage.alone else entrants
    for entrant in running:
        library = entrant.opens
        if LIBRARIES[library].is_java and library not in stage.warm and not stage.smoke:
            _compile(stage, library, near_url or entrant.url)
            stage.warm.add(library)

    watcher = redis and redis.client(single_connection_client=True)

    def watch(entrant, step, *arguments):
        before, sockets = redis_counters(watcher), _driver(stage, entrant).sockets()
        result = step(stage, entrant, *arguments)
        change = redis_counters(watcher)
        change.subtract(before)
        entrant.connections += _driver(stage, entrant).sockets() - sockets
        return {**(result or {}), **change}

    for entrant in running:
        watch(entrant, _open)
        watch(entrant, _warm_up)
    for _ in range(min(stage.repeats, most_repeats or stage.repeats)):
        for entrant in running:
            entrant.samples.append(watch(entrant, _run, stage.ms))
    for entrant in running:
        _ask(stage, entrant, "close")
    if watcher:
        watcher.close()
    return entrants


def prove_that_overlap_is_noticed(stage):
    """The counter check must be able to fail."""
    entrant = Entrant("no-lock", "sqlite:unused", Load(threads=4, work_us=100))
    _open(stage, entrant)
    try:
        _run(stage, entrant, 300)
    except BrokenLock:
        _ask(stage, entrant, "close")
    else:
        raise AssertionError("four threads ran with no lock, and the counter did not show it")
