"""Forking while a row is locked. The rest of fork() is in conformance/process.c."""

import signal
import subprocess

import pytest

from harness import BIN
from harness.process import PATIENCE

pytestmark = pytest.mark.stores("sql")


@pytest.fixture
def command(store):
    store.ask(f"CREATE TABLE {store.namespace} (id INT PRIMARY KEY, stock INT)")
    store.ask(f"INSERT INTO {store.namespace} VALUES (1, 0)")
    return [BIN / "row_forker", store.url(), store.namespace]


def update(command, what):
    return subprocess.check_output([*command, what], text=True, timeout=PATIENCE)


def stock(store):
    return int(store.ask(f"SELECT stock FROM {store.namespace}")[0][0])


def test_a_dead_parent_s_row_lock_does_not_live_on_in_its_child(store, command):
    with subprocess.Popen([*command, "die"], stdin=subprocess.PIPE) as parent:
        assert parent.wait(PATIENCE) == -signal.SIGKILL
        assert update(command, "nothing") == "updated\n"
    assert stock(store) == 1


def test_a_child_that_returns_from_the_callback_leaves_the_transaction_alone(store, command):
    assert update(command, "return") == "updated\n"
    assert stock(store) == 1
