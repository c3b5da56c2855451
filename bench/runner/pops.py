"""The row about what a push costs Redis while many pops wait."""

from collections.abc import Iterator

from harness.idle_pops import IdlePops
from runner.lines import Line
from runner.stage import Stage, redis_url

COUNT, PUSHES = 64, 15


def idle_pops(stage: Stage) -> Iterator[Line]:
    url = f"{redis_url(stage.redis)}?compat=redisson"  # so that the queue's name is its key
    for who, start in ("threads", IdlePops.start_threads), ("processes", IdlePops.start_processes):
        with IdlePops([stage.redis], url, f"idle-{who}") as pops:
            start(pops, COUNT)
            costs = [pops.cost_of_a_push(pops.queue) for _ in range(PUSHES)]
        yield Line(f"Redis, {COUNT} {who} in a pop", "commands a push", costs, target="≤ 7")
