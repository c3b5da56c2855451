import itertools

import pytest

from torture.deployments import USUAL
from torture.faults import Fault
from torture.round import run
from torture.schedule import storms

SEED = 1
WITH_FAILOVERS = "sentinel", "cluster", "ensemble"  # which have more kinds of fault to get through

# A round takes all the processor time that it can get, so only two run at once.
ROUNDS = [
    pytest.param(name, marks=pytest.mark.xdist_group(f"rounds{index % 2}"))
    for index, name in enumerate(USUAL)
]


@pytest.mark.parametrize("name", ROUNDS)
def test_a_short_round_violates_nothing(name, tmp_path):
    seconds = 50 if name in WITH_FAILOVERS else 15
    result = run(name, SEED, seconds, tmp_path)
    assert not result.violations, (
        f"scripts/torture --seed {SEED} --seconds {seconds} {name}\n{result.report}"
    )
    assert result.grants > 20
    assert result.writes["OK"] > 0
    assert {"kill", "pause", "clock-ahead", "clock-behind"} <= set(result.faults)


def _schedule(seed):
    clients = [Fault(kind, target, None) for kind in ("kill", "pause") for target in "abc"]
    servers = [Fault(kind, "server", None) for kind in ("crash", "freeze", "failover")]
    return list(itertools.islice(storms(seed, clients, servers), 3))


def test_the_seed_decides_the_schedule():
    assert _schedule(1) == _schedule(1) != _schedule(2)


def test_every_fault_is_dealt_before_any_comes_again():
    faults = [step.fault for storm in _schedule(1) for steps in storm for step in steps]
    assert len(set(faults)) == len(faults) == 9
