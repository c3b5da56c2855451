"""Who holds a lock, who waits for it, and who broke it."""

import os
import pwd
import socket

import pytest

from cli.shell import HOLD, assert_fails, finish
from harness import BIN, BUILD
from harness.stores.sqlite import Sqlite

USER = pwd.getpwuid(os.geteuid()).pw_name
ME = f"{USER}@{socket.gethostname()}"
NOTES = "holdfast/breaks"


@pytest.mark.needs("records")
def test_a_holder_shows_its_user_and_hears_who_broke_it(store, shell):
    holder = shell.hold("n")
    (claim,) = shell.json("status", "n")["holders"]
    assert (claim["user"], claim["host"]) == (USER, socket.gethostname())
    reason = "100% '卡住' $(x); --"
    shell.ok("break", "n", "--force", "--now", "--reason", reason)
    shell.let_go()
    assert_fails(finish(holder), 125, f"broken on the store by {ME}, saying '{reason}'; the job")


@pytest.mark.only("redis", "zookeeper")
def test_so_does_one_in_a_peers_layout(store, shell):
    layout = "curator" if store.family == "zookeeper" else "redisson"
    shell.env["HOLDFAST_STORE"] = store.url(compat=layout)
    job = "holdfast ls; holdfast break -q /n --force --now --reason why"
    done = shell.run("run", "/n", "-c", job)
    assert done.stdout.split()[-1] == USER
    assert_fails(done, 125, f"by {ME}, saying 'why'")


def test_a_stopped_job_and_a_handle_keep_the_reason_of_a_gentle_break(shell):
    holder = shell.hold("n", "--lease", "2s")
    shell.ok("break", "n", "--force", "--reason", "stuck")
    assert_fails(finish(holder), 125, f"by {ME}, saying 'stuck'; the job was stopped")

    handle = shell.ok("acquire", "n", "--lease", "1h").strip()
    assert_fails(shell.run("break", "n", "--force", "--reason", "x" * 256), 64, "reason", "255")
    shell.ok("break", "n", "--force", "--reason", "overdue")
    shell.ok("break", "n", "--force", "--now")
    assert_fails(shell.run("renew", handle), 125, f"it was broken by {ME}, saying 'overdue'")


@pytest.mark.only("redis", "postgres")
def test_so_do_a_step_and_a_run_that_would_keep_its_lock(store, shell):
    job = "-c", "holdfast break -q n --force --reason why; false"
    said = f" by {ME}, saying 'why'; the job"
    assert_fails(shell.run("run", "n", "--keep-on-failure", "1h", *job), 125, said)
    assert shell.is_free("n")
    handle = shell.ok("acquire", "n", "--lease", "1h").strip()
    assert_fails(shell.run("run", "--handle", handle, *job), 125, said)
    assert shell.json("status", "n")["holders"][0]["revoked"]


@pytest.mark.only("redis")
def test_a_break_that_never_reached_the_store_is_not_blamed(store, link, shell):
    holder = shell.hold("n")
    link.cut_requests_after(b" b ")  # the note, which is only begun
    url = link.url(timeout="2s")
    assert shell.run("break", "n", "--force", "--reason", "no", "--store", url).returncode == 74
    assert " b " in shell.ok("record", "get", NOTES)
    store.server.ask("DEL", *store.server.ask("KEYS", f"{store.namespace}*:lock:n"))
    shell.let_go()
    assert_fails(finish(holder), 125, "or it was broken; the job")


@pytest.mark.only("redis")
def test_a_note_that_cannot_be_read_holds_up_neither_the_loss_nor_the_run(link, shell):
    holder = shell.hold("n", "--lease", "3s", "--store", link.url(timeout="1h"))
    link.swallow_request(NOTES.encode())
    shell.ok("break", "n", "--force", "--reason", "unheard")
    assert_fails(finish(holder), 125, "broken on the store; the job was stopped")
    assert shell.is_free("n")


def test_notes_are_bounded_and_a_break_needs_none(shell):
    old = "".join(f"{n:016x} {n:016x} d {n}, ann@db1 {'x' * 50}\n" for n in range(1000))
    shell.ok("record", "put", NOTES, "-", input=f"breaks1\n{old}")
    job = ["run", "n", "holdfast", "break", "-q", "n", "--force", "--reason", "new"]
    assert_fails(shell.run(*job), 125, "saying 'new'")
    assert 60000 < len(shell.ok("record", "get", NOTES)) <= 65536

    shell.ok("record", "put", NOTES, "another format")
    shell.ok("acquire", "n", "--lease", "1h")
    done = shell.run("break", "n", "--force", "--now", "--reason", "lost")
    assert_fails(done, 0, "may not learn who broke 'n'", NOTES)
    assert shell.is_free("n")
    assert shell.ok("record", "get", NOTES).strip() == "another format"


def test_a_verbose_wait_says_who_holds_the_lock_at_the_start_and_each_minute(shell):
    assert "waiting" not in shell.run("run", "-v", "n", "sleep", "0.4").stderr
    holder = shell.hold("n", "--label", "backup")
    held = f"held by {ME} pid {holder.pid} (backup) for "
    assert_fails(shell.run("run", "-n", "n", "true"), 75, held)
    fast = {"LD_PRELOAD": str(BUILD / "lib/libshort_minutes.so")}
    waiters = [shell.queue("n", "-v", "true", env=fast), shell.queue("n", "-v", "true")]
    silent = shell.queue("n", "true", env=fast)
    for waiter, starts in zip(waiters, (["", "still ", "still "], [""]), strict=True):
        assert "using" in waiter.stderr.readline()
        for start in starts:
            line = waiter.stderr.readline()
            assert line.startswith(f"holdfast: {start}waiting for 'n' (") and held in line
    shell.let_go()
    assert "waiting" not in waiters[1].stderr.read()
    assert finish(silent).stderr == ""


def test_default_labels_name_the_script(shell):
    (shell.folder / "job.sh").write_text(f"holdfast acquire step --lease 1h; {HOLD}")
    job = shell.start("run", "n", "env", "KEY=secret", "bash", "-e", "./job.sh", "secret")
    job.stdout.readline()
    shell.sh("true secret; holdfast acquire typed --lease 1h; true")
    labels = {lock["name"]: lock["holders"][0]["label"] for lock in shell.json("ls")}
    assert labels == {"n": "job.sh", "step": "job.sh", "typed": "acquire"}


def test_the_librarys_default_label_is_the_script_of_an_interpreter(shell):
    """A C program stands in for one, since Python cannot load a library that has a sanitizer."""
    for name, label in ("python3", "sync.py"), ("server", "server"):
        done = shell.sh(f"exec -a {name} {BIN}/own_label -u /opt/sync.py secret")
        assert (done.stdout, done.stderr) == (f"{label}\n", "")


def test_a_claim_of_an_earlier_release_has_no_user(shell):
    store = Sqlite(shell.folder)
    store.start()
    shell.env["HOLDFAST_STORE"] = store.url()
    shell.ok("acquire", "n", "--lease", "1h")
    store.ask("UPDATE holdfast_claims SET host = CAST('db1' AS BLOB)")
    (claim,) = shell.json("status", "n")["holders"]
    assert (claim["user"], claim["host"]) == ("", "db1")
    assert_fails(shell.run("run", "-n", "n", "true"), 75, "held by db1 pid ")


def test_a_tasks_worker_shows_its_user(shell):
    shell.ok("task", "add", "q", "v")
    job = "holdfast task ls q --json; holdfast task ls q"
    shown = shell.ok("task", "work", "q", "--drain", "-c", job)
    assert f'"user": "{USER}", "host": "{socket.gethostname()}"' in shown and f"{ME} pid " in shown
