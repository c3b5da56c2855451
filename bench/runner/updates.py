"""Optimistic against pessimistic updates of a row, as the share of writes rises."""

from harness import BIN
from runner.drivers import run_once
from runner.lines import Line
from runner.race import BrokenLock

CLIENTS, ROWS, WORK_US = 16, 1, 100
WRITE_PERCENTS = (1, 5, 10, 25, 50, 100)


def _run(stage, strategy, percent):
    store = stage.postgres
    store.ask("DROP TABLE IF EXISTS stock")
    store.ask("CREATE TABLE stock (id int PRIMARY KEY, amount bigint, version bigint)")
    store.ask(f"INSERT INTO stock SELECT generate_series(0, {ROWS - 1}), 0, 0")
    arguments = [store.base_url(), strategy, stage.ms, CLIENTS, ROWS, WORK_US, percent]
    sample = run_once(BIN / "bench-updates", *arguments)
    if store.ask("SELECT sum(amount) FROM stock") != [(sample["writes"],)]:
        raise BrokenLock(f"{strategy} updates were lost or repeated")
    return sample["in_time"] * 1000 / stage.ms, sample["p99_ns"] / 1e6


def row_updates(stage):
    for percent in WRITE_PERCENTS:
        samples = {"optimistic": [], "pessimistic": []}
        for _ in range(min(stage.repeats, 3)):
            for strategy, own in samples.items():
                own.append(_run(stage, strategy, percent))
        work = f"PostgreSQL, optimistic updates of one row, {percent}% writes"
        for index, unit in enumerate(("updates/s", "ms an update, p99")):
            ours, theirs = ([sample[index] for sample in own] for own in samples.values())
            yield Line(work, unit, ours, "pessimistic", theirs)
