"""The SQLite file. Forking is in fork/, and a crowd in test_schema.py."""

import contextlib
import os
import resource
import subprocess
import tempfile

import pytest

from harness import BIN, HOLDFAST
from harness.agent import FOREVER
from harness.process import PATIENCE

pytestmark = pytest.mark.stores("sqlite")


@pytest.mark.parametrize("content", [b"x", b"shopping list\n" * 500], ids=["tiny", "text"])
def test_a_file_that_is_not_a_database_is_refused_and_left_alone(empty, agents, content):
    empty.path.write_bytes(content)
    refused = agents(empty.url()).lock(name="n", wait=FOREVER)
    assert refused.status == "INVALID"
    assert "not a database" in refused.error
    assert empty.path.read_bytes() == content


def test_a_mistyped_folder_is_named_and_not_created(empty, agents):
    empty.path = empty.path.parent / "absent" / "locks.db"
    refused = agents(empty.url()).lock(name="n", wait=FOREVER)
    assert refused.status == "UNAVAILABLE"
    assert "No such file or directory" in refused.error
    assert not empty.path.parent.exists()


def test_a_file_that_cannot_grow_starts_no_job_and_leaves_nothing_held(empty, agents):
    agent = agents(empty.url())
    agent.unlock(hold=agent.hold("n").hold)
    limited = ["sh", "-c", "trap '' XFSZ; ulimit -f 1; exec \"$@\"", "sh"]
    command = [HOLDFAST, "run", "--store", empty.url(), "-w", "1", "n", "echo", "ran"]
    done = subprocess.run([*limited, *command], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (69, "")
    assert "disk" in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert agent.lock(name="n").status == "OK"


def assert_waits_until_mended(command, cause, mend):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "-w", "60", "n", "echo", "ran"], **pipes) as run:
        said = run.stderr.readline()
        assert "still waiting" in said
        assert cause in said
        mend(run)
        assert run.communicate(timeout=PATIENCE) == ("ran\n", "")
    assert run.returncode == 0


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_a_new_run_waits_out_a_locked_file(empty, journal):
    with contextlib.closing(empty.connect()) as other:
        other.executescript(f"PRAGMA journal_mode = {journal}; BEGIN EXCLUSIVE")
        command = [HOLDFAST, "run", "--store", empty.url(timeout="500ms")]
        assert_waits_until_mended(command, "writing to the file", lambda _: other.rollback())


@pytest.mark.parametrize("room", [0, 8192, 32768], ids=["none", "no index", "no tables"])
def test_a_new_run_waits_out_a_file_that_cannot_grow(empty, room):
    def make_room(run):
        resource.prlimit(run.pid, resource.RLIMIT_FSIZE, resource.getrlimit(resource.RLIMIT_FSIZE))

    limited = ["sh", "-c", f"trap '' XFSZ; ulimit -S -f {room // 512}; exec \"$@\"", "sh"]
    command = [*limited, HOLDFAST, "run", "--store", empty.url(timeout="500ms")]
    assert_waits_until_mended(command, "disk", make_room)


def test_a_holder_whose_file_was_deleted_is_told(empty, agents):
    holder = agents(empty.url(lease="2s"))
    held = holder.hold("n")
    for path in empty.path.parent.glob("empty.db*"):
        path.unlink()
    assert holder.watch(hold=held.hold, wait=60000).status == "LOST"
    assert agents(empty.url()).hold("n").token > held.token


def test_claims_from_before_a_reboot_are_dropped(empty, agents):
    before = agents(empty.url())
    old = before.hold("n")
    before.kill()
    year = 365 * 86400 * 10**6
    empty.ask(f"UPDATE holdfast_claims SET renewed = renewed + {year}, expires = expires + {year}")
    empty.ask("UPDATE holdfast_boot SET id = 'an earlier boot'")
    assert agents(empty.url()).lock(name="n").token > old.token


def test_a_file_on_a_file_system_that_forgets_draws_a_warning(store, agents):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        [warning] = agents(f"sqlite://{os.path.join(folder, 'locks.db')}").diagnose().warnings
    assert "in memory" in warning


def test_a_checkpoint_that_races_with_a_restart_of_the_log_loses_no_commit(empty):
    command = [BIN / "wal_reset", empty.url(), empty.path]
    assert subprocess.check_output(command, timeout=PATIENCE) == b"2\n"
