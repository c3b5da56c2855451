"""A server with a small quota and small transactions, what doctor says of it, and the time."""

import json
import subprocess
import time

import pytest

from cli.conftest import shell  # noqa: F401 (a fixture)
from harness import BIN, BUILD
from harness.process import wait_until
from harness.stores.etcd import Etcd


@pytest.fixture
def small(tmp_path):
    store = Etcd(tmp_path, "--quota-backend-bytes", 1 << 20, "--max-txn-ops", 4)
    try:
        store.start()
        yield store
    finally:
        store.stop()


def test_holds_go_on_under_a_full_quota_and_locks_return_with_space(small, agents, shell):  # noqa: F811
    url = small.url(lease="3s")
    holder = agents(url)
    holds = [holder.hold(f"n{number}").hold for number in range(10)]
    shell.ok("acquire", "--store", url, "--lease", "1m", "--id", "web1", "keyed")
    handle = shell.ok("acquire", "--store", url, "--lease", "1m", "detached").strip()
    assert len(holder.list().locks) == 12
    assert not any("NOSPACE" in warning for warning in holder.diagnose().warnings)

    def is_full():
        small.etcdctl("put", "filler", input="x" * 300_000, check=False)
        return "NOSPACE" in small.etcdctl("alarm", "list")

    wait_until(is_full, "the quota to fill")
    assert any("NOSPACE" in warning for warning in holder.diagnose().warnings)
    assert "etcd is full" in holder.lock(name="another").error
    assert holder.watch(hold=holds[0], wait=3500).status == "OK"
    assert holder.info().losses == 0
    shell.ok("renew", "--store", url, handle)
    shell.ok("release", "--store", url, handle)
    shell.ok("release", "--store", url, "--id", "web1", "keyed")
    assert holder.revoke(name="n0", token=holder.claims("n0")[0].token, now=True).status == "OK"
    assert {holder.unlock(hold=hold).status for hold in holds[1:]} == {"OK"}
    wait_until(lambda: holder.list().locks == [], "every claim to go")

    revision = small.server.json("del", "filler")["header"]["revision"]
    small.etcdctl("compact", "--physical", revision)
    small.etcdctl("defrag")
    small.etcdctl("alarm", "disarm")
    holder.hold("another")
    holder.close()


@pytest.mark.only("etcd")
def test_doctor_warns_of_a_version_that_can_revoke_live_leases(store, agents):
    [status] = store.server.json("endpoint", "status")
    version = status["Status"]["version"]
    numbers = tuple(map(int, version.split(".")))
    affected = numbers < (3, 4, 31) or (3, 5, 0) <= numbers < (3, 5, 13)
    warnings = [it for it in agents(store.url()).diagnose().warnings if "live leases" in it]
    members = store.server.json("member", "list")["members"]
    assert [version in warning for warning in warnings] == [True] * affected * len(members)


def test_a_server_that_came_back_empty_starts_its_tokens_again(small, agents):
    before = agents(small.url())
    before.hold("other")
    old = before.hold("n")
    small.wipe()
    assert agents(small.url()).hold("n").token < old.token
    assert before.renew(hold=old.hold).status == "LOST"


@pytest.mark.only("etcd")
def test_a_run_is_dated_by_the_servers_clock(store, shell):  # noqa: F811
    before = int(time.time())
    wrong = {"LD_PRELOAD": str(BUILD / "lib/libwall_clock.so"), "WALL_CLOCK": str(before - 90000)}
    shell.ok("run", "--store", store.url(), "--once-per", "1d", "job", "sleep", "0.2", env=wrong)
    [run] = json.loads(shell.ok("history", "--store", store.url(), "--json", "job"))["runs"]
    assert before * 1000 <= run["start_ms"] <= time.time() * 1000
    assert run["duration_ms"] >= 200


def test_the_time_is_read_over_tls_too(deployments):
    done = subprocess.run(
        [
            BIN / "holdfast",
            "run",
            "--store",
            deployments("etcds").url(),
            "--once-per",
            "1d",
            "tls",
            "echo",
            "ran",
        ],
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.stdout, done.stderr) == ("ran\n", "")
