"""ls, status, break, acquire and doctor, and how they print."""

import json
import re
import socket
import unicodedata

import pytest

from cli.shell import assert_fails, finish
from cli.terminal import Terminal
from harness.stores.sqlite import Sqlite


def acquire(shell, name, *words):
    return shell.json("acquire", name, "--lease", "1h", *words)


def columns(line):
    """Where each word starts on a screen."""
    return [
        sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line[: word.start()])
        for word in re.finditer(r"\S+", line)
    ]


def test_ls_has_a_row_for_each_holder_sorted_by_name(shell):
    holder = shell.hold("db/b", "--label", "backup")
    shell.queue("db/b", "true")
    tokens = [str(acquire(shell, "db/a", "--limit", "3")["token"]) for _ in range(2)]
    acquire(shell, "web")
    heading, *rows = (line.split() for line in shell.ok("ls", "db/").splitlines())
    assert " ".join(heading) == "NAME MODE HOST PID LABEL HELD LEASE-LEFT TOKEN WAITERS USER"
    assert [(row[0], row[1], row[7], row[8]) for row in rows[:2]] == [
        ("db/a", "shared/3", token, "0") for token in tokens
    ]
    assert rows[2][:5] == ["db/b", "exclusive", socket.gethostname(), str(holder.pid), "backup"]
    assert (len(rows), rows[2][8]) == (3, "1")
    assert [lock["name"] for lock in shell.json("ls")] == ["db/a", "db/b", "web"]
    assert (shell.ok("ls", "none"), shell.json("ls", "none")) == ("", [])


def test_status_shows_the_holder_and_the_queue_in_order(shell):
    pids = [shell.hold("n").pid, shell.queue("n", "-s", "true").pid, shell.queue("n", "true").pid]
    title, _, *rows = shell.ok("status", "n").splitlines()
    assert title == "n is held, with 2 waiting"
    assert [(row.split()[0], row.split()[1], int(row.split()[3])) for row in rows] == list(
        zip(["holder", "1", "2"], ["exclusive", "shared", "exclusive"], pids, strict=True)
    )
    lock = shell.json("status", "n")
    assert [claim["pid"] for claim in lock["holders"] + lock["waiters"]] == pids
    assert (
        " ".join(lock["holders"][0])
        == "mode limit permits user host pid label held_ms lease_left_ms token revoked"
    )
    assert shell.ok("status", "-q", "n") == ""


def test_status_of_a_free_lock_exits_1_and_says_where_it_looked(shell):
    store = shell.env["HOLDFAST_STORE"]
    shell.env["HOLDFAST_STORE"] += "?namespace=shop"
    done = shell.run("status", "n")
    assert_fails(done, 1, f"looked on {store} in the namespace 'shop', from $HOLDFAST_STORE")
    assert done.stdout == "n is free\n"
    assert shell.run("status", "-q", "n").stderr == ""
    done = shell.run("status", "n", "--json")
    assert (done.returncode, done.stderr) == (1, "")
    lock = {"name": "n", "held": False, "holders": [], "waiters": []}
    assert json.loads(done.stdout) == {**lock, "store": store, "namespace": "shop"}


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_columns_line_up_with_chinese_names(shell, locale):
    acquire(shell, "夜间备份任务", "--label", "结算")
    acquire(shell, "café", "--label", "billing-run")
    heading, *rows = shell.ok("ls", env={"LC_ALL": locale}).splitlines()
    assert "夜间备份任务" in rows[1]
    assert columns(heading) == columns(rows[0]) == columns(rows[1])


def test_another_clients_label_cannot_put_control_codes_on_the_screen(shell):
    store = Sqlite(shell.folder)
    store.start()
    shell.env["HOLDFAST_STORE"] = store.url()
    acquire(shell, "n")
    label = "a\x1b[2J\x07\r\x7f\x9b\u202e".encode() + b"\xffz"
    store.ask(f"UPDATE holdfast_claims SET label = x'{label.hex()}'")
    for words in ["ls"], ["ls", "--json"], ["status", "n"], ["run", "-n", "n", "true"]:
        done = shell.run(*words)
        shown = done.stdout + done.stderr
        assert "a?[2J?????" in shown and shown.replace("\n", "").isprintable()
    store.ask(f"UPDATE holdfast_claims SET label = x'{label[:-5].hex()}'")
    shown = shell.ok("ls", "--json").strip()
    assert (
        shown.isprintable() and json.loads(shown)[0]["holders"][0]["label"] == label[:-5].decode()
    )


def test_colour_is_only_for_a_terminal_and_honours_no_color(shell):
    acquire(shell, "n")
    assert "\x1b[" in Terminal(shell, "holdfast", "ls").rest()
    assert "\x1b" not in Terminal(shell, "holdfast", "ls", env={"NO_COLOR": "1"}).rest()
    assert "\x1b" not in Terminal(shell, "holdfast", "ls", "--json").rest()
    assert "\x1b" not in shell.ok("ls", env={"TERM": "xterm"})


def test_a_broken_lock_is_kept_until_its_holder_lets_go_unless_now(shell):
    held = acquire(shell, "n")
    answer = shell.json("break", "n", "--token", held["token"])
    assert answer == {"name": "n", "token": held["token"], "now": False}
    assert "exclusive,broken" in shell.ok("ls")
    assert shell.run("run", "-n", "n", "true").returncode == 75
    assert_fails(shell.run("renew", held["handle"]), 125)
    assert "Removed" in shell.ok("break", "n", "--force", "--now")
    assert shell.is_free("n")
    assert_fails(shell.run("break", "n", "--force"), 1, "nobody holds 'n'")


def test_acquire_waits_and_its_handle_survives_a_trip_through_a_file(shell):
    shell.hold("n")
    assert_fails(shell.run("acquire", "n", "--lease", "1h", "-w", "0.1", "-E", "9"), 9, "busy")
    waiter = shell.start("acquire", "n", "--lease", "1h")
    shell.let_go()
    handle = finish(waiter).stdout.strip()
    assert shell.json("status", "n")["holders"][0]["lease_left_ms"] > 60000
    assert shell.json("release", f"{handle}\r\n")["name"] == "n"
    assert shell.is_free("n")


def test_a_lock_whose_handle_cannot_be_printed_is_released(shell):
    assert_fails(shell.sh("holdfast acquire n --lease 1h > /dev/full"), 74, "No space")
    assert shell.is_free("n")


def test_doctor_reports_the_round_trip_and_warns_of_the_default_store(shell):
    assert re.search(r"round trip +\d+\.\d+ ms\nprobe lock .*\nwarnings +none", shell.ok("doctor"))
    report = shell.ok("doctor", env={"HOLDFAST_STORE": None})
    assert re.search(r"warning +no store is configured.*\n +mend +set HOLDFAST_STORE", report)
    shell.ok("doctor", "--strict")
    strict = shell.run("doctor", "--strict", "--json", env={"HOLDFAST_STORE": None})
    assert strict.returncode == 1 and json.loads(strict.stdout)["warnings"]


def test_the_version_prints_as_text_and_as_json(shell):
    version = shell.json("--version")["version"]
    assert re.fullmatch(r"\d+\.\d+\.\d+", version)
    assert shell.ok("--version") == f"holdfast {version}\n"
