"""The simulation catches each broken core, and says how to see the failure again."""

import re

import pytest

from sim.broken import BREAKAGES
from sim.runner import build_core, run, simulate

SEEDS = 10_000


def failures(core):
    """The first few: one mistake may break several promises."""
    seed = 1
    for _ in range(100):
        outcome = simulate("--seed", seed, "--seeds", SEEDS, core=core)
        found = re.search(r"^seed (\d+) breaks (.*)\n    replay: (.*)", outcome.output, re.M)
        assert outcome.status == 1 and found, outcome.output
        yield found[2], found[3]
        seed = int(found[1]) + 1


@pytest.mark.parametrize("name", BREAKAGES)
def test_a_broken_core_is_caught(name, tmp_path):
    core = build_core(BREAKAGES[name].edits, tmp_path)
    seen = []
    for failure, command in failures(core):
        if re.match(BREAKAGES[name].failure, failure):
            assert f" FAILED {failure}\n" in run(command.split(), core).output
            return
        seen.append(failure)
    pytest.fail("it failed only in other ways:\n" + "\n".join(seen))
