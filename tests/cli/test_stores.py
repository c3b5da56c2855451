"""What the command promises that depends on the store."""

import json
import time

import pytest

from cli.shell import STUBBORN_TREE, TREE_IS_DEAD, assert_fails, finish, wait_for_death
from harness.process import free_port, wait_until

pytestmark = pytest.mark.not_stores("pgbouncer-1")

ADD_ONE = "n=$(cat total); echo $HOLDFAST_TOKEN >> tokens; echo $((n + 1)) > total"


def test_eight_processes_lose_no_update_and_their_tokens_rise(store, shell):
    (shell.folder / "total").write_text("0\n")
    loop = f"for i in $(seq 25); do holdfast run n -c '{ADD_ONE}' || exit; done"
    for worker in [shell.spawn("sh", "-c", loop) for _ in range(8)]:
        done = finish(worker)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert shell.lines("total") == ["200"]
    tokens = [int(line) for line in shell.lines("tokens")]
    assert len(tokens) == 200 and tokens == sorted(set(tokens))


@pytest.mark.not_stores("pgbouncer")
def test_a_job_keeps_its_lock_for_five_leases_and_dies_with_holdfast(store, shell):
    holder = shell.start("run", "--lease", "2s", "n", "-c", STUBBORN_TREE)
    tree = shell.tree()
    successor = shell.queue("n", "-c", TREE_IS_DEAD)
    time.sleep(10)
    assert successor.poll() is None and all(process.alive for process in tree)
    holder.kill()
    assert finish(successor).returncode == 0


def test_a_holder_that_is_cut_off_is_dead_before_the_next_job_starts(store, link, shell):
    holder = shell.start(
        "run", "--store", link.url(lease="2s", timeout="2s"), "n", "-c", STUBBORN_TREE
    )
    tree = shell.tree()
    successor = shell.queue("n", "-c", TREE_IS_DEAD)
    link.cut()
    if link.cuts_everyone:
        wait_for_death(tree)
        link.heal()
    assert finish(successor).returncode == 0
    assert_fails(finish(holder), 125, "'n'", "job was stopped")


def test_a_nested_run_reenters_with_the_same_token(store, shell):
    show = "echo $HOLDFAST_NAME $HOLDFAST_TOKEN"
    outer, inner = shell.ok("run", "n", "-c", f"{show}; holdfast run -n n -c '{show}'").splitlines()
    assert outer == inner
    assert shell.is_free("n")


def test_an_operator_sees_who_holds_a_lock_and_breaks_it(store, shell):
    holder = shell.start("run", "--lease", "3s", "--label", "backup", "n", "-c", STUBBORN_TREE)
    tree = shell.tree()
    successor = shell.queue("n", "-c", TREE_IS_DEAD)
    (lock,) = shell.json("ls")
    (claim,) = lock["holders"]
    assert (lock["name"], claim["pid"], claim["label"]) == ("n", holder.pid, "backup")
    assert_fails(
        shell.run("break", "n", "--token", claim["token"] + 10**6, "--now"), 1, "nobody holds"
    )

    done = shell.run("break", "n", "--token", claim["token"])
    if store.family == "zookeeper":
        assert_fails(done, 64, "--now")
        shell.ok("break", "n", "--token", claim["token"], "--now")
        finish(successor)
    else:
        assert done.returncode == 0
        assert finish(successor).returncode == 0
    assert_fails(finish(holder), 125, "lost the lock 'n'")
    assert not any(process.alive for process in tree)


@pytest.mark.not_stores("zookeeper")
def test_a_handle_carries_a_lock_from_one_process_to_another(store, shell):
    handle = shell.ok("acquire", "n", "--lease", "1m").strip()
    assert_fails(shell.run("acquire", "-n", "n", "--lease", "1m"), 75, "busy")
    assert shell.ok("renew", handle, "--lease", "1h") == ""
    assert shell.json("status", "n")["holders"][0]["lease_left_ms"] > 60000
    assert shell.ok("release", handle) == ""
    assert shell.is_free("n")
    assert_fails(shell.run("renew", handle), 125, "no longer holds 'n'")
    assert_fails(shell.run("release", handle), 125, "no longer holds 'n'")


@pytest.mark.stores("zookeeper")
def test_zookeeper_refuses_a_handle_with_the_reason(store, shell):
    assert_fails(shell.run("acquire", "n", "--lease", "1m"), 64, "session")
    assert shell.is_free("n")


@pytest.mark.parametrize("period", [("--once-per", "366d"), ("--once-for", "2031-07")])
@pytest.mark.needs("records")
def test_one_of_many_hosts_runs_a_short_job_once(store, shell, period):
    words = ("run", *period, "n", "-c", "echo >> runs")
    for host in [shell.start(*words) for _ in range(4)]:
        done = finish(host)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert shell.ok(*words) == ""
    assert len(shell.lines("runs")) == 1
    assert shell.is_free("n")


def test_doctor_takes_a_probe_lock_and_leaves_nothing(store, shell):
    findings = shell.json("doctor")
    assert findings["namespace"] == store.namespace
    assert findings["round_trip_us"] >= 0 and findings["probe_us"] > 0
    assert all(warning["problem"] and warning["mend"] for warning in findings["warnings"])
    assert shell.json("ls") == []


def test_only_a_sql_store_has_a_schema(store, shell):
    if store.family == "sql":
        assert "CREATE TABLE" in shell.ok("schema")
        assert shell.json("schema") == {"sql": shell.ok("schema")}
    else:
        assert_fails(shell.run("schema"), 64, "only a SQL store")


@pytest.mark.not_stores("sqlite")
def test_a_closed_port_ends_even_an_endless_wait(store, shell):
    port = free_port()
    url = store.url(port=port, timeout="500ms")
    assert_fails(shell.run("run", "--store", url, "-E", "0", "n", "touch", "ran"), 69, str(port))
    assert not shell.exists("ran")


@pytest.mark.only("redis", "postgres")
def test_a_job_rides_out_an_outage_of_a_third_of_its_lease(store, link, shell):
    """The outage starts at the worst time: just before a renewal is due."""
    holder = shell.hold("--store", link.url(lease="12s"), "n")
    wait_until(
        lambda: shell.json("status", "n")["holders"][0]["lease_left_ms"] < 8300, "a renewal to near"
    )
    link.refusing = True
    link.reset()
    time.sleep(4)
    link.heal()
    wait_until(
        lambda: shell.json("status", "n")["holders"][0]["lease_left_ms"] > 8300, "the next renewal"
    )
    shell.let_go()
    assert finish(holder).returncode == 0


@pytest.mark.not_stores("zookeeper")
def test_a_job_that_waited_starts_with_two_thirds_of_its_lease(store, shell):
    """That is its margin against an outage, and against a step of the server's clock."""
    holder = shell.hold("n")
    successor = shell.queue("n", "--lease", "40s", "holdfast", "status", "--json", "n")
    shell.let_go()
    assert finish(holder).returncode == 0
    (claim,) = json.loads(finish(successor).stdout)["holders"]
    assert claim["lease_left_ms"] > 20000
