"""compat=shedlock on Redis, and at_least=. tests/interop has the real ShedLock."""

import datetime
import json
import re
import socket
import subprocess
import uuid

import pytest

from harness import HOLDFAST
from harness.agent import assert_exclusive
from harness.process import PATIENCE, now, wait_until

pytestmark = pytest.mark.only("redis")


@pytest.fixture
def server(store):
    with store.server.client(decode_responses=True) as client:
        yield client


def url(place, space, **params):
    """With the test's namespace as the key prefix, where store.residue() looks."""
    return place.url(compat="shedlock", namespace=f"{space}:env", **params)


@pytest.fixture
def holdfast(store):
    def run(*words, **params):
        command = [HOLDFAST, "--store", url(store, store.namespace, **params), *words]
        return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)

    return run


def test_the_key_and_the_value_have_shedlock_s_form(store, server, agents):
    name = store.namespace
    for params, space in (
        ("", "job-lock:default"),
        ("&namespace=prod", "job-lock:prod"),
        ("&namespace=shop:prod", "shop:prod"),
    ):
        agents(f"{store.base_url()}?compat=shedlock{params}").hold(name)
        added, host = re.match(r"ADDED:(.{23}Z)@(.*?):", server.get(f"{space}:{name}")).groups()
        age = datetime.datetime.now(datetime.UTC) - datetime.datetime.fromisoformat(added)
        assert 0 <= age.total_seconds() < PATIENCE
        assert host == socket.gethostname()


@pytest.mark.parametrize("added", ["2024-02-29T23:59:59.999Z", "2023-03-01T00:00:00Z"])
@pytest.mark.parametrize("suffix", ["", f":{uuid.UUID(int=7)}"])
def test_a_peer_s_hold_shows_its_host_and_age(store, server, holdfast, added, suffix):
    server.set(f"{store.namespace}:env:n", f"ADDED:{added}@web-1{suffix}", px=600_000)
    [holder] = json.loads(holdfast("status", "n", "--json").stdout)["holders"]
    age = datetime.datetime.now(datetime.UTC) - datetime.datetime.fromisoformat(added)
    assert holder["host"] == "web-1"
    assert holder["held_ms"] / 1000 == pytest.approx(age.total_seconds(), abs=PATIENCE)


def test_another_string_keeps_claims_out_but_is_not_listed_shown_or_broken(store, server, agents):
    server.set(f"{store.namespace}:env:n", "hunter2", px=600_000)
    agent = agents(url(store, store.namespace))
    assert agent.lock(name="n").status == "BUSY"
    assert agent.list().locks == []
    assert "hunter2" not in repr(agent.inspect(name="n"))
    assert agent.revoke(name="n", now=True).status == "INVALID"


def test_at_least_needs_the_layout_and_a_sensible_duration(store, agents):
    for params, words in (
        ({"at_least": "1s"}, "needs compat=shedlock"),
        ({"at_least": "1s", "compat": "setnx"}, "needs compat=shedlock"),
        ({"at_least": "soon", "compat": "shedlock"}, "at_least="),
        ({"at_least": "25h", "compat": "shedlock"}, "24h"),
    ):
        opened = agents(store.url(**params)).opened
        assert (opened.status, words in opened.error) == ("INVALID", True)


def test_a_hold_that_outlasts_at_least_leaves_nothing(store, agents):
    agent = agents(url(store, store.namespace, at_least="100ms", lease="2s"))
    held = agent.hold("n")
    assert agent.watch(hold=held.hold, wait=2500).status == "OK"
    assert agent.unlock(hold=held.hold).status == "OK"
    assert store.residue() == []


@pytest.mark.parametrize("end", ["release", "release by id", "expiry"])
def test_a_hold_that_has_ended_keeps_all_out_and_is_nobody_s(store, server, holdfast, end):
    acquire = "acquire", "n", "-n", "--lease", "500ms" if end == "expiry" else "5h"
    acquire += ("--id", "web1") * (end != "release")
    handle = holdfast(*acquire, at_least="1h").stdout.strip()
    if end != "expiry":  # the hold carries its at_least=
        words = [handle] if end == "release" else ["n", "--id", "web1"]
        assert holdfast("release", *words).returncode == 0
    wait_until(lambda: "kept for at_least" in holdfast("status", "n").stdout, "the hold to end")

    assert holdfast(*acquire).returncode == 75
    for words in ("renew", handle), ("run", "--handle", handle, "true"), ("release", handle):
        assert holdfast(*words).returncode != 0
    assert 3_000_000 < server.pttl(f"{store.namespace}:env:n") <= 3_600_000
    assert holdfast("break", "n", "--force", "--now").returncode == 0
    assert holdfast(*acquire).returncode == 0


def test_neither_a_late_claim_nor_a_resent_release_revives_or_frees_it(store, link, agents):
    agent = agents(url(link, store.namespace, at_least="1h"))
    agent.unlock(hold=agent.hold("warm").hold)
    link.hold_request(b"claim")
    held = agent.hold("n")
    link.drop_reply(b"release")
    assert agent.unlock(hold=held.hold).status == "OK"
    link.deliver_late()
    assert link.faults == 2
    [claim] = agent.claims("n")
    assert (claim.id, claim.token, claim.left > 3_000_000) == ("", 0, True)
    assert agent.lock(name="n").status == "BUSY"


def test_a_grant_that_nobody_heard_of_is_not_kept(store, link, agents):
    agent = agents(url(link, store.namespace, at_least="1h", timeout="2s"))
    viewer = agents(url(store, store.namespace))
    agent.hold("warm")
    link.delay_replies(3)
    agent.send("lock", name="n")
    wait_until(lambda: viewer.claims("n"), "the grant")
    assert agent.receive().status == "UNAVAILABLE"
    link.heal()
    wait_until(lambda: not viewer.claims("n"), "the claim to be withdrawn")


def test_threads_do_not_pass_the_lock_on_sooner(store, agents):
    agent = agents(url(store, store.namespace, at_least="200ms"))
    asked = now()
    holds = assert_exclusive(agent.contend(name="n", threads=5, rounds=1))
    assert len(holds) == 5
    assert now() - asked > 0.79


def test_a_host_that_once_per_turns_away_leaves_the_period_unused(holdfast):
    def run(period, **params):
        return holdfast("run", "--once-for", period, "n", "--", "echo", "ran", **params)

    assert run("monday", at_least="1h").stdout == "ran\n"
    skipped = run("tuesday")
    assert (skipped.returncode, skipped.stdout) == (0, "")
    assert holdfast("break", "n", "--force", "--now").returncode == 0
    assert run("monday", at_least="1h").stdout == ""  # and it has not taken the lock to find out
    assert run("tuesday").stdout == "ran\n"


def test_doctor_can_run_again_and_again(holdfast):
    assert [holdfast("doctor", at_least="1h").returncode for _ in range(20)] == [0] * 20
