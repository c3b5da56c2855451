"""The real core keeps its promises in simulation, and the simulation is repeatable and thorough."""

import pytest

from harness import BUILD
from sim.runner import simulate

SEEDS = 2_000 if BUILD.name == "asan" else 15_000


def test_thousands_of_seeds_keep_every_promise_and_reach_every_path():
    outcome = simulate("--seeds", SEEDS)
    assert outcome.status == 0, outcome.output
    totals = outcome.totals
    assert totals.pop("seeds") == SEEDS
    assert totals.pop("failed seeds") == 0
    assert {"grants", "batches", "faults", "losses"} <= totals.keys()
    assert {name: count for name, count in totals.items() if count < SEEDS / 100} == {}


def test_a_seed_repeats_exactly():
    first, second, other = (
        simulate("--seed", seed, "--seeds", 10, "--trace").output for seed in (1, 1, 11)
    )
    assert first.count("\n") > 1000
    assert first == second != other


def test_a_seed_depends_neither_on_tracing_nor_on_the_seeds_before_it():
    alone = sum(simulate("--seed", seed, "--trace").digest for seed in range(1, 21))
    assert simulate("--seeds", 20).digest == alone % 2**64
    assert simulate("--seeds", 20, "--jobs", 3).digest == alone % 2**64


@pytest.mark.parametrize("arguments", ["--seeds 0", "--seed -1", "--seed 1x", "--jobs", "7"])
def test_bad_arguments_get_the_usage(arguments):
    outcome = simulate(*arguments.split())
    assert outcome.status == 2
    assert "usage: sim" in outcome.output
