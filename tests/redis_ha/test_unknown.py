"""A server that does not tell everything about itself. What is unknown is not taken as safe."""

import re
import subprocess

import pytest

from harness import BIN
from harness.agent import FOREVER
from harness.process import wait_until
from harness.proxy import Proxy
from redis_ha.family import url

APP = "user app on >pw ~* &* +@all"


class EditedInfo(Proxy):
    """Takes whatever matches `unwanted` out of the replies to INFO."""

    unwanted = None

    def edit_reply(self, data):
        def edit(match):
            text = re.sub(self.unwanted, b"", match[1])
            return b"$%d\r\n%s\r\n" % (len(text), text)

        return re.sub(rb"(?s)\$\d+\r\n(# [A-Z].*?\r\n)\r\n(?!#)", edit, data)


# Each is a line of configuration and what INFO lacks.
SECRETIVE = {
    "renamed": (f'rename-command INFO ""\n{APP}', rb"^$"),
    "denied": (f"{APP} -info", rb"^$"),
    "denied with ROLE": (f"{APP} -@dangerous", rb"^$"),
    "empty": (APP, rb"(?s).+"),
    "without state": (f"{APP} -role", rb"state=online,"),
    "without lines": (f"{APP} -role", rb"slave\d+:.*\n"),
}


def secretive(families, kind):
    config, unwanted = SECRETIVE[kind]
    family = families(config)
    address = family.proxy(EditedInfo)
    address.unwanted = unwanted
    return family, url(address, login="app:pw@")


def holdfast(*words):
    return subprocess.run([BIN / "holdfast", *words], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("kind", SECRETIVE)
def test_replicas_that_info_does_not_show_are_waited_for(families, agents, kind):
    family, store = secretive(families, kind)
    replica = family.add_replica()
    assert "set replicas=" in holdfast("doctor", "--store", store).stdout
    agent = agents(store)
    family.primary.ask("INCR", "recent")  # which the replica has yet to acknowledge
    assert agent.ping().status == "OK"
    replica.wire.cut()
    agent.send("lock", name="n", wait=FOREVER)
    assert not agent.has_replied(0.15)  # less than one WAIT
    replica.wire.heal()
    assert agent.receive().status == "OK"


@pytest.mark.parametrize("kind", ["renamed", "denied with ROLE", "empty"])
def test_a_lone_server_without_info_works_and_doctor_says_what_is_unknown(families, kind):
    _, store = secretive(families, kind)
    ran = holdfast("run", "--store", store, "n", "true")
    assert (ran.returncode, ran.stderr) == (0, "")
    doctor = holdfast("doctor", "--store", store)
    assert doctor.returncode == 0
    assert re.search("replicas, so their number is unknown.*\n.*set replicas=", doctor.stdout)
    assert "unknown whether the server evicts" in doctor.stdout
    assert "replicas" not in holdfast("doctor", "--store", f"{store}replicas=0").stdout.replace(
        "replicas=0", ""
    )


def test_a_client_that_cannot_count_the_replicas_logs_it_once(families):
    _, store = secretive(families, "denied with ROLE")

    def complaints(query):
        ran = holdfast("run", "-v", "--store", f"{store}lease=2s&{query}", "n", "sleep", "0.6")
        assert ran.returncode == 0
        return ran.stderr.count("set replicas=")

    assert (complaints(""), complaints("replicas=0")) == (1, 0)


def test_a_replica_that_is_still_loading_is_not_waited_for(families, agents):
    family = families()
    family.primary.ask("CONFIG", "SET", "repl-diskless-sync", "yes", "repl-diskless-sync-delay", 99)
    family.server(f"replicaof 127.0.0.1 {family.primary.port}")
    wait_until(lambda: "wait_bgsave" in family.primary.info().get("slave0", ""), "the replica")
    assert agents(url(family.primary)).lock(name="n").status == "OK"


def test_a_server_with_replicas_and_no_wait_is_refused_with_the_mend(families, agents):
    family = families('rename-command WAIT ""')
    family.server(f"replicaof 127.0.0.1 {family.primary.port}")
    wait_until(family.primary.online_replicas, "the replica")
    refused = agents(url(family.primary)).lock(name="n")
    assert (refused.status, "replicas=0" in refused.error) == ("UNSUPPORTED", True)
    assert agents(url(family.primary, "replicas=0")).lock(name="n").status == "OK"


def test_doctor_does_not_take_a_secret_appendfsync_for_always(families, agents):
    family = families("appendonly yes", "appendfsync everysec", f"{APP} -config")
    [warning] = agents(url(family.primary, login="app:pw@")).diagnose().warnings
    assert "does not tell appendfsync" in warning
