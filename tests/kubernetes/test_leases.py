"""The Lease objects: their names, what others do to them, and holders that die."""

import json
import secrets
import time

import pytest

from cli.shell import assert_fails, finish
from harness.process import now, wait_until
from harness.stores.kubernetes import leases

pytestmark = pytest.mark.only("kubernetes")

LONG_AGO = "2001-01-01T00:00:00.000000Z"


def plant(store, name, seconds=3600, holder="peer", **metadata):
    """A Lease as another program makes it. Its holder's clock is far behind."""
    spec = {"holderIdentity": holder, "leaseDurationSeconds": seconds, "leaseTransitions": 7}
    lease = {"metadata": {"name": name, **metadata}, "spec": {**spec, "renewTime": LONG_AGO}}
    store.api("POST", leases(store.space), lease)


def test_kubectl_shows_the_holder_and_status_its_details(store, name, shell):
    holder = shell.hold(name, "--lease", "2500ms", "--label", "backup")
    (claim,) = shell.json("status", name)["holders"]
    assert (claim["pid"], claim["label"]) == (holder.pid, "backup") and claim["user"]
    identity = store.lease(name)["spec"]["holderIdentity"]
    assert identity.startswith(f"{claim['host']}_") and identity.endswith(f"_{claim['token']}")
    assert identity in store.kubectl("get", "lease", name)
    assert store.lease(name)["spec"]["leaseDurationSeconds"] == 3
    assert name in shell.ok("metrics")
    shell.let_go()
    assert finish(holder).returncode == 0
    assert store.lease(name) is None


def test_names_that_are_not_legal_never_meet_each_other_or_those_that_are(store, name, agents):
    agent = agents(store.url())
    odd = [name, name.upper(), f"{name}/", f"{name}.", f"{name}_", f"{name}é", name.ljust(255, "x")]
    for lock in odd:
        agent.hold(lock)
    mapped = [it for it in store.residue() if it.startswith(name) and it != name]
    assert len(mapped) == len(odd) - 1
    for lock in mapped:
        assert agent.lock(name=lock).status == "OK"
    assert agents(store.url(namespace="other")).lock(name=name).status == "OK"
    assert sorted(lock.name for lock in agent.list(prefix=name).locks) == sorted(
        lock for lock in odd + mapped if lock.startswith(name)
    )


def test_a_lease_of_others_is_kept_with_all_that_is_on_it(store, name, agents):
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "c", "uid": "u"}
    theirs = {"labels": {"a": "b"}, "annotations": {"c": "d"}, "ownerReferences": [owner]}
    plant(store, name, holder="", **theirs)
    agent = agents(store.url())
    agent.unlock(hold=agent.hold(name).hold)
    after = store.lease(name)
    assert {key: after["metadata"][key] for key in theirs} == theirs
    spec = after["spec"]
    assert (spec["holderIdentity"], spec["leaseTransitions"]) == ("", 8)

    plant(store, f"{name}-bare", holder="")
    agent.unlock(hold=agent.hold(f"{name}-bare").hold)
    assert store.lease(f"{name}-bare")


def test_kubectl_label_annotate_apply_and_edit_leave_a_hold_alone(store, name, agents):
    holder, other = agents(store.url()), agents(store.url())
    held = holder.hold(name)
    bare = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": name}}
    for words in (
        ("label", "lease", name, "team=a"),
        ("annotate", "lease", name, "note=b", "holdfast/holder-"),
        ("apply", "--validate=false", "-f", "-"),
        ("patch", "lease", name, "--type=merge", "-p", '{"spec":{"leaseDurationSeconds":1}}'),
    ):
        store.kubectl(*words, input=json.dumps(bare))
        if words[0] == "patch":
            assert other.lock(name=name, wait=1500).status == "BUSY"
        assert holder.renew(hold=held.hold).status == "OK"
    assert store.lease(name)["spec"]["leaseDurationSeconds"] == 30
    assert holder.unlock(hold=held.hold).status == "OK"
    metadata = store.lease(name)["metadata"]
    assert (metadata["labels"]["team"], metadata["annotations"]["note"]) == ("a", "b")


def test_kubectl_delete_ends_a_hold_and_tokens_still_rise(store, name, agents):
    holder = agents(store.url())
    held = holder.hold(name)
    store.kubectl("delete", "lease", name)
    assert holder.renew(hold=held.hold).status == "LOST"
    assert store.lease(name) is None
    assert agents(store.url()).hold(name).token > held.token


def test_a_lease_whose_deletion_waits_for_a_finalizer_is_held_by_nobody(store, name, agents):
    """It can vanish at any moment."""
    plant(store, name, holder="", finalizers=["example.com/keep"])
    holder, waiter = agents(store.url()), agents(store.url())
    held = holder.hold(name)
    store.kubectl("delete", "lease", name, "--wait=false")
    assert holder.renew(hold=held.hold).status == "LOST"
    holder.unlock(hold=held.hold)
    refused = waiter.lock(name=name)
    assert refused.status == "UNAVAILABLE" and "finalizers" in refused.error
    waiter.send("lock", name=name, wait=60000)
    store.api("PATCH", leases(store.space, name), {"metadata": {"finalizers": None}})
    assert waiter.receive().token > held.token


def back_up(store, name):
    lease = store.lease(name)
    lease["metadata"] = {key: lease["metadata"][key] for key in ("name", "labels", "annotations")}
    return lease


def test_a_backup_does_not_revive_a_hold_that_has_had_a_successor(store, name, shell):
    handle = shell.ok("acquire", name, "--lease", "1h").strip()
    backup = back_up(store, name)
    store.api("DELETE", leases(store.space, name))
    shell.ok("run", "-n", name, "true")
    store.api("POST", leases(store.space), backup)
    assert_fails(shell.run("renew", handle), 125)
    shell.run("release", handle)
    assert shell.is_free(name)


def test_a_backup_that_undoes_renewals_does_not_hide_them(store, name, agents, shell):
    """The contender sees the same record twice, more than its duration apart."""
    contender = agents(store.url())
    handle = shell.ok("acquire", name, "--lease", "3s").strip()
    backup = back_up(store, name)
    assert contender.lock(name=name).status == "BUSY"
    for _ in range(4):
        shell.ok("renew", handle, "--lease", "3s")
        time.sleep(0.8)
    store.api("PATCH", leases(store.space, name), backup)
    assert contender.lock(name=name).status == "BUSY"
    shell.ok("release", handle)


def test_each_renewal_shows_in_whole_seconds(store, name, agents):
    """client-go compares no more than that."""
    agent = agents(store.url())
    held = agent.hold(name)
    seconds = []
    for _ in range(4):
        seconds.append(store.lease(name)["spec"]["renewTime"][:19])
        agent.renew(hold=held.hold)
    assert seconds == sorted(set(seconds))


def test_ls_pages_marks_other_programs_and_leaves_out_heartbeats(store, name, shell):
    for i in range(130):
        plant(store, f"{name}-{i}")
    node = {"apiVersion": "v1", "kind": "Node", "name": "n", "uid": "u"}
    plant(store, f"{name}-node", ownerReferences=[node])
    found = shell.json("ls", name)
    assert sorted(lock["name"] for lock in found) == sorted(f"{name}-{i}" for i in range(130))
    assert {(it["holders"][0]["label"], it["holders"][0]["token"]) for it in found} == {
        ("not holdfast", None)
    }
    assert_fails(shell.run("break", f"{name}-0", "--force"), 64, "--now")
    shell.ok("break", f"{name}-0", "--force", "--now")
    assert store.lease(f"{name}-0")["spec"]["holderIdentity"] == ""
    store.wipe()


def test_no_wall_clock_causes_a_takeover(store, name, link, gateway, agents):
    gateway.skew = 86400
    plant(store, name)
    holder = agents(store.url())
    held = holder.hold(f"{name}-own")
    for lock in name, f"{name}-own":
        for wait in 0, 0, 300:
            assert agents(link.url(timeout="2s")).lock(name=lock, wait=wait).status == "BUSY"
    assert holder.renew(hold=held.hold).status == "OK"


def test_a_waiter_takes_over_after_the_duration_whatever_else_changes(
    store, name, link, gateway, agents
):
    gateway.skew = -86400
    plant(store, name, seconds=2)
    waiter = agents(link.url())
    start = now()
    waiter.send("lock", name=name, wait=20000)
    while not waiter.has_replied(0.2):
        patch = {"metadata": {"labels": {"poked": secrets.token_hex(4)}}}
        store.api("PATCH", f"{leases(store.space, name)}?fieldManager=kubectl-label", patch)
    granted = waiter.receive()
    assert granted.status == "OK" and granted.at - start >= 2
    assert store.lease(name)["spec"]["leaseTransitions"] == 8


def test_a_try_takes_over_from_a_dead_holder_of_the_same_boot(store, name, agents):
    dead = agents(store.url(lease="2s"))
    held = dead.hold(name)
    dead.kill()
    time.sleep(3)
    agent = agents(store.url(timeout="3s"))  # half of which is less than the lease
    assert agent.lock(name=name).token > held.token


def try_once(shell, store, name, timeout):
    return shell.run("run", "-n", "--store", store.url(timeout=timeout), name, "true")


def test_a_try_sees_out_a_stale_lease_that_fits_in_its_timeout(store, name, shell):
    plant(store, name, seconds=1)
    time.sleep(3)
    assert try_once(shell, store, name, "10s").returncode == 0


def test_the_second_try_takes_over_from_a_dead_holder_elsewhere(store, name, shell):
    plant(store, name, seconds=2)
    time.sleep(4)
    assert "seems dead" in shell.ok("status", name)
    first = try_once(shell, store, name, "3s")
    assert first.returncode == 75 and "seems dead" in first.stderr
    time.sleep(2)
    assert try_once(shell, store, name, "3s").returncode == 0


def test_tries_from_ever_new_machines_add_up_to_a_takeover(store, name, link, gateway, shell):
    gateway.skew = 3600
    plant(store, name, seconds=3)
    start = now()

    def try_from_a_new_machine():
        if try_once(shell, link, name, "2s").returncode == 0:
            return True
        seen = json.loads(store.lease(name)["metadata"]["annotations"]["holdfast/seen"])
        seen["clocks"] = {secrets.token_hex(8): 1 for _ in seen["clocks"]}
        patch = {"metadata": {"annotations": {"holdfast/seen": json.dumps(seen)}}}
        store.api("PATCH", leases(store.space, name), patch)
        return False

    wait_until(try_from_a_new_machine, "a takeover")
    assert now() - start >= 3
    assert len(gateway.seen("PUT")) > 2
