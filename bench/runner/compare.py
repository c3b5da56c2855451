"""Races holdfast against other libraries, and turns their samples into lines of the table."""

import json
import subprocess
from collections.abc import Callable, Iterable, Iterator

from harness.process import Server, program
from runner.drivers import LIBRARIES
from runner.lines import Line
from runner.race import Entrant, Workload, race
from runner.stage import Stage, redis_url

Figure = Callable[[dict], float]
Entrants = dict[str, Entrant]  # by library


def rate(sample: dict) -> float:
    """A flight ends with many locks under way, so it is timed until the last is unlocked."""
    if "elapsed_ns" in sample:
        return sample["grants"] * 1e9 / sample["elapsed_ns"]
    return sample["in_time"] * 1000 / sample["ms"]


def per_grant(counter: str) -> Figure:
    return lambda sample: sample[counter] / sample["grants"]


def micros(field: str) -> Figure:
    return lambda sample: sample[field] / 1000


def race_peers(
    stage: Stage, url: str, workload: Workload, peers: Iterable[str], clients: int = 1, **options
) -> Entrants:
    entrants = [Entrant(library, url, workload, clients) for library in ("holdfast", *peers)]
    return {entrant.library: entrant for entrant in race(stage, entrants, **options)}


def race_on_redis(
    stage: Stage, server: Server, workload: Workload, peers: Iterable[str], clients: int = 1
) -> Entrants:
    options = {"near_url": redis_url(stage.redis), "redis": stage.redis}
    return race_peers(stage, redis_url(server), workload, peers, clients, **options)


def time_commands(stage: Stage, *commands: list) -> list[list[float]]:
    """For each command, its median time in each repeat, in µs."""
    report = stage.folder / "hyperfine.json"
    timer = [program("hyperfine"), "-N", "--warmup", "5", "--runs", str(max(stage.ms // 10, 2))]
    timer += ["--export-json", report, *map(subprocess.list2cmdline, commands)]
    times = [[] for _ in commands]
    for _ in range(stage.repeats):
        subprocess.run(timer, check=True, capture_output=True)
        for samples, result in zip(times, json.loads(report.read_text())["results"], strict=True):
            samples.append(result["median"] * 1e6)
    return times


def compare(
    work: str,
    entrants: Entrants,
    targets: dict[str, str],
    unit: str = "grants/s",
    figure: Figure = rate,
    own_library: str = "holdfast",
) -> Iterator[Line]:
    ours = entrants[own_library].each(figure)
    for library, target in targets.items():
        peer = entrants[library]
        role = "floor" if LIBRARIES[library].is_floor else "peer"
        yield Line(work, unit, ours, peer.label, peer.each(figure), target, role=role)


def cpu_costs(work: str, entrant: Entrant) -> Iterator[Line]:
    for side in ("client", "server"):
        if f"{side}_cpu_us" in entrant.samples[0]:
            yield Line(work, f"µs of {side} CPU a grant", entrant.each(per_grant(f"{side}_cpu_us")))


def count_commands(
    stage: Stage, work: str, workload: Workload, target: str, clients: int = 1
) -> Iterator[Line]:
    """In a race of its own, since the server would count the peers' heartbeats too."""
    if not stage.alone:
        options = {"redis": stage.redis, "most_repeats": 3}
        ours = race_peers(stage, redis_url(stage.redis), workload, (), clients, **options)
        counts = ours["holdfast"].each(per_grant("commands"))
        yield Line(work, "commands a grant", counts, target=target, is_count=True)
