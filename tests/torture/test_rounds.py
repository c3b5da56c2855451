import itertools

import pytest

from torture.deployments import USUAL
from torture.faults import Fault
from torture.round import run
from torture.schedule import storms

SEED, SECONDS = 1, 15


@pytest.mark.parametrize("name", USUAL)
def test_a_short_round_violates_nothing(name, tmp_path):
    result = run(name, SEED, SECONDS, tmp_path)
    assert not result.violations, f"scripts/torture --seed {SEED} {name}\n{result.report}"
    assert result.grants > 100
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
