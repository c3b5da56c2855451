"""The examples of <holdfast/async.h>, and of its C++ form."""

import contextlib
import os
import subprocess

import pytest

from harness import BIN
from harness.process import PATIENCE, wait_until

pytestmark = pytest.mark.only("redis")


@pytest.fixture
def start(store):
    environment = {**os.environ, "HOLDFAST_STORE": store.url(lease="3s")}
    with contextlib.ExitStack() as stack:

        def spawn(program, *arguments):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            process = subprocess.Popen([BIN / program, *arguments], env=environment, **pipes)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield spawn


def test_a_copy_that_stands_by_takes_over_a_lost_shard_and_then_the_rest(store, agents, start):
    operator = agents(store.url())
    first = start("shards_poll", "a", "b")
    tokens = {words[1]: int(words[-1]) for words in (first.stdout.readline().split() for _ in "ab")}
    second = start("shards_poll", "a", "b")
    wait_until(lambda: len(operator.claims("a") + operator.claims("b")) == 4, "it to stand by")

    operator.revoke(name="a", token=tokens["a"])
    assert first.stdout.readline() == "lost a\n"
    taken = second.stdout.readline().split()
    assert taken[:2] == ["own", "a"] and int(taken[-1]) > tokens["a"]
    wait_until(lambda: len(operator.claims("a")) == 2, "the first to stand by again")
    first.stdin.close()
    assert first.wait(PATIENCE) == 0
    assert second.stdout.readline().startswith("own b ")


@pytest.mark.parametrize("program", ["jobs_libuv", "jobs_asio"])
def test_jobs_on_one_loop_take_turns_at_a_name(start, program):
    jobs = start(program, "20", "same", "same", *(f"n{i}" for i in range(200)))
    lines = jobs.communicate(timeout=PATIENCE)[0].splitlines()
    assert jobs.returncode == 0
    assert sum(line.endswith(": done") for line in lines) == 202
    tokens = [int(line.split()[-1]) for line in lines if line.startswith("same: begun")]
    assert tokens[0] < tokens[1]


def test_a_job_on_libuv_stops_when_its_lock_is_lost_or_its_wait_is_shut_down(store, agents, start):
    operator = agents(store.url())
    operator.hold("busy")
    jobs = start("jobs_libuv", "600000", "busy", "free")
    assert jobs.stdout.readline().startswith("free: begun")
    jobs.terminate()
    assert jobs.stdout.readline().startswith("busy: ")
    operator.revoke(name="free")
    assert "broken" in jobs.stdout.readline()
    assert jobs.wait(PATIENCE) == 1


def test_a_job_on_asio_stops_when_its_lock_is_lost_or_it_is_cancelled(store, agents, start):
    operator = agents(store.url())
    operator.hold("busy")
    jobs = start("jobs_asio", "600000", "busy", "broken", "working")
    assert all("begun" in jobs.stdout.readline() for _ in range(2))
    operator.revoke(name="broken")
    assert jobs.stdout.readline().startswith("broken: lost the lock")
    jobs.terminate()
    assert "busy: the wait for 'busy' was cancelled" in jobs.stdout.read()
    assert jobs.wait(PATIENCE) == 1
    assert (len(operator.claims("busy")), operator.claims("working")) == (1, [])
