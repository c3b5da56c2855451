"""ShedLock's RedisLockProvider, on a single server and on a Cluster."""

import itertools
import socket
import subprocess

import pytest

from harness import HOLDFAST
from harness.process import PATIENCE, now, wait_until
from interop.peer import assert_no_update_is_lost
from interop.redis_peers import WAIT_MS, assert_each_blocks_the_other, url

pytestmark = pytest.mark.only("redis", "cluster")

HOUR_MS = 3_600_000


def kind(store, **settings):
    cluster = store.name == "cluster"
    port = store.seeds[0].port if cluster else store.port
    settings = {"provider": "redis", "port": port, "cluster": cluster, **settings}
    return " ".join(f"{key}={value}" for key, value in settings.items())


@pytest.fixture
def agent(store, agents):
    return agents(url(store, "shedlock"))


def test_no_update_is_lost(store, shedlock, agent, tmp_path):
    assert_no_update_is_lost(shedlock, kind(store), agent, store.namespace, tmp_path / "counter")


@pytest.mark.parametrize(
    ("settings", "params"),
    [
        ({}, {}),
        ({"environment": "prod"}, {"namespace": "prod"}),
        ({"keyPrefix": "shop", "environment": "eu:prod"}, {"namespace": "shop:eu:prod"}),
    ],
)
def test_each_side_blocks_the_other(store, shedlock, agents, settings, params):
    agent = agents(url(store, "shedlock", **params))
    assert_each_blocks_the_other(shedlock, kind(store, **settings), agent, f"{store.namespace} é/1")


def test_its_hold_is_shown_with_its_host_and_can_be_broken(store, shedlock, agent):
    name = store.namespace
    assert shedlock.call("lock", kind(store), name, 0) == "ok"
    [lock] = agent.list(prefix=name).locks
    [claim] = lock.claims
    assert (lock.name, claim.host, claim.token, len(claim.id)) == (
        name,
        socket.gethostname(),
        0,
        36,
    )
    assert 0 < claim.left <= 60000

    command = [HOLDFAST, "--store", url(store, "shedlock"), "watch", name]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:
        try:
            assert socket.gethostname() in watch.stdout.readline()
        finally:
            watch.kill()
    assert agent.revoke(name=name, now=True).status == "OK"
    assert agent.lock(name=name).status == "OK"


def test_holdfast_waits_out_lock_at_least_for(store, shedlock, agent):
    name, keeps = store.namespace, kind(store, atLeast=1500)
    asked = now()
    assert shedlock.call("lock", keeps, name, 0) == "ok"
    assert shedlock.call("unlock", keeps, name) == "ok"
    assert agent.hold(name).at - asked > 1.49


@pytest.mark.parametrize("end", ["release", "crash"])
def test_shedlock_waits_out_at_least(store, shedlock, agents, end):
    name, agent = store.namespace, agents(url(store, "shedlock", at_least="1500ms"))
    asked = now()
    held = agent.hold(name, lease=500 if end == "crash" else HOUR_MS)
    if end == "crash":
        agent.kill()
    else:
        assert agent.unlock(hold=held.hold).status == "OK"
    assert shedlock.call("lock", kind(store), name, WAIT_MS) == "ok"
    assert now() - asked > 1.49


@pytest.mark.parametrize("call", ["unlock", "extend"])
@pytest.mark.parametrize(("safe_update", "renewal"), [(False, "LOST"), (True, "OK")])
def test_a_job_that_overran_takes_its_successor_s_lock_unless_updates_are_safe(
    store, shedlock, agent, call, safe_update, renewal
):
    name, late = store.namespace, kind(store, safeUpdate=safe_update)
    assert shedlock.call("lock", late, name, 0) == "ok"
    assert agent.revoke(name=name, now=True).status == "OK"  # as lockAtMostFor would
    held = agent.hold(name)
    shedlock.call(call, late, name)
    assert agent.renew(hold=held.hold).status == renewal


@pytest.mark.only("redis")
def test_a_scheduled_job_moves_to_cron_and_back_and_never_runs_twice(store, shedlock, tmp_path):
    """The recipe in docs/peers.md. Java's schedule fires each second, and cron's far more often, so
    the lock alone spaces the runs: one for each 2.5 s, whichever side makes it."""
    name, runs, job = store.namespace, tmp_path / "runs", kind(store, atLeast=2500)
    runs.touch()
    line = [HOLDFAST, "--store", url(store, "shedlock", at_least="2500ms"), "run", "-n", "-E", "0"]
    line += [name, "--", "sh", "-c", 'echo cron $(date +%s%3N) >>"$0"', runs]

    def sides():
        return runs.read_text().split()[::2]

    def cron_has_run():
        subprocess.run(line, check=True, timeout=PATIENCE)
        return sides()[-1] == "cron"

    assert shedlock.call("schedule", job, name, runs) == "ok"
    wait_until(sides, "Java's first run")
    wait_until(cron_has_run, "cron's first run, beside Java")
    wait_until(lambda: sides()[-1] == "java", "Java to take over again")
    assert shedlock.call("unschedule", job, name) == "ok"
    starts = [int(word) for word in runs.read_text().split()[1::2]]
    # A job notes its start a little after its grant. Without either side's minimum, some run would
    # follow the last within a second.
    assert min(later - earlier for earlier, later in itertools.pairwise(starts)) > 1200
