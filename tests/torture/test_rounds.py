import itertools

import pytest

from torture.deployments import DEPLOYMENTS, USUAL
from torture.faults import Fault, inject, repeatedly
from torture.history import History, Journal
from torture.round import run
from torture.schedule import storms
from torture.signals import WAYS
from torture.tasks import QUEUES

SEED = 1

# More for those with more kinds of fault to get through. The rest are variants, and get one storm.
SECONDS = {
    **dict.fromkeys(("sentinel", "cluster", "ensemble", "postgres-pair", "mariadb-pair"), 50),
    **dict.fromkeys(("redis-pair", "redis-pair-default", "redis", "postgres", "mariadb"), 30),
    **dict.fromkeys(("sqlite", "sqlite-side-files", "zookeeper", "etcd-cluster", "pgbouncer"), 15),
}

# A round takes all the processor time that it can get, so only three run at once.
ROUNDS = [
    pytest.param(name, marks=pytest.mark.xdist_group(f"rounds{index % 3}"))
    for index, name in enumerate(sorted(USUAL, key=lambda name: -SECONDS.get(name, 1)))
]


def _assert_tasks_were_exercised(tasks):
    assert tasks.judged > 20, tasks
    assert tasks.starts > 5 and tasks.deliveries - tasks.starts - tasks.jobs > 5, tasks
    assert tasks.jobs > 0 and tasks.again > 2 and tasks.late_finishes > 0, tasks
    assert tasks.choices > 0 and tasks.queues_counted == len(QUEUES), tasks


@pytest.mark.parametrize("name", ROUNDS)
def test_a_short_round_violates_nothing(name, tmp_path):
    seconds = SECONDS.get(name, 1)
    result = run(name, SEED, seconds, tmp_path)
    assert not result.violations, (
        f"scripts/torture --seed {SEED} --seconds {seconds} {name}\n{result.report}"
    )
    assert result.grants - result.starts > 20
    assert result.starts > 20
    assert result.writes["OK"] > 0
    assert {"kill", "pause"} <= set(result.faults)
    if DEPLOYMENTS[name].steps_clocks:
        assert {"clock-ahead", "clock-behind"} <= set(result.faults)
    assert set(WAYS) & set(result.faults)
    if DEPLOYMENTS[name].has_tasks:
        _assert_tasks_were_exercised(result.tasks)


def _schedule(seed):
    clients = [Fault(kind, target, None) for kind in ("kill", "pause") for target in "abc"]
    servers = [Fault(kind, "server", None) for kind in ("crash", "freeze", "failover")]
    return list(itertools.islice(storms(seed, clients, servers), 3))


def test_the_seed_decides_the_schedule():
    assert _schedule(1) == _schedule(1) != _schedule(2)


def test_a_storm_has_one_fault_from_each_list_for_the_servers():
    outages, maintenance = (
        [Fault(kind, "server", None) for kind in kinds] for kinds in ("ab", "cd")
    )
    for [steps] in itertools.islice(storms(1, [], outages, maintenance), 4):
        assert sorted(step.fault in outages for step in steps) == [False, True]


@pytest.mark.parametrize(("victims", "counted"), [(0, []), (1, ["query-kill"])])
def test_a_fault_is_counted_only_if_it_struck(victims, counted, tmp_path):
    fault = Fault("query-kill", "server", lambda: repeatedly(lambda: victims))
    inject(Journal(tmp_path), fault, lambda: None)
    assert [event.name for event in History.read(tmp_path).faults] == counted


def test_every_fault_is_dealt_before_any_comes_again():
    faults = [step.fault for storm in _schedule(1) for steps in storm for step in steps]
    assert len(set(faults)) == len(faults) == 9
