"""As a container's PID 1."""

import fcntl
from signal import SIGINT, SIGTERM

import pytest

from cli.shell import HOLD, UNSHARE, children, finish
from harness.process import wait_until


def start_as_init(shell, *words):
    """Gives the process to wait for, and holdfast's pid once it has started its guard."""
    container = shell.spawn(*UNSHARE, "holdfast", "run", *words)
    (init,) = wait_until(lambda: children(container.pid), "the container to start")
    wait_until(lambda: children(init), "the guard to start")
    return container, init


@pytest.mark.parametrize("waiting", [False, True])
def test_the_orphans_of_a_probe_are_reaped(shell, waiting):
    if waiting:
        shell.hold("n")
    container, init = start_as_init(shell, "n", "-c", f"echo > started; {HOLD}; exit 7")
    if not waiting:
        shell.wait_for("started")
    guard = children(init)
    enter = f"nsenter --target {init} --user --pid --preserve-credentials"
    probe = "for i in 1 2 3; do flock gate true >/dev/null 2>&1 & done"
    with open(shell.folder / "gate", "w") as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        assert shell.sh(f"{enter} sh -c '{probe}'").returncode == 0
        assert len(children(init) - guard) == 3
    wait_until(lambda: children(init) == guard, "the orphans to be reaped")
    shell.let_go()
    assert finish(container).returncode == 7


@pytest.mark.parametrize("number", [SIGINT, SIGTERM])
@pytest.mark.parametrize("waiting", [False, True])
def test_a_signal_ends_the_wait_or_the_job(shell, waiting, number):
    if waiting:
        shell.hold("n")
    container, init = start_as_init(shell, "n", "-c", "echo > started; exec sleep 600")
    if waiting:
        wait_until(lambda: shell.json("status", "n")["waiters"], "the waiter to queue")
    else:
        shell.wait_for("started")
    shell.watch(init).send(number)
    assert finish(container).returncode == 128 + number
    status = shell.json("status", "n")
    assert (status["held"], status["waiters"]) == (waiting, [])
