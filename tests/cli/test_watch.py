"""holdfast watch"""

import fcntl
import json
import os
import re
import signal
import socket
import time

from cli.shell import assert_fails, finish
from harness.process import wait_until

TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"


def test_each_change_is_a_line_at_once_until_a_signal(shell):
    text, objects = shell.start("watch", "n"), shell.start("watch", "n", "--json")
    assert re.fullmatch(f"{TIME} n is free\n", text.stdout.readline())
    line = json.loads(objects.stdout.readline())
    assert abs(line.pop("time_ms") / 1000 - time.time()) < 600
    assert line == {"name": "n", "held": False, "holders": [], "waiters": [], "error": None}

    holder = shell.hold("n", "--limit", "2", "--label", "a\u202eb")
    [claim] = json.loads(objects.stdout.readline())["holders"]
    assert (claim["pid"], claim["label"]) == (holder.pid, "a\u202eb")
    assert re.fullmatch(
        rf"{TIME} n is held by \S+ pid {holder.pid} \(a\?b\), shared/2, token {claim['token']}\n",
        text.stdout.readline(),
    )
    shell.let_go()
    assert text.stdout.readline().endswith(" n is free\n")
    text.terminate()
    done = finish(text)
    assert (done.returncode, done.stdout, done.stderr) == (128 + signal.SIGTERM, "", "")


def test_it_ends_with_its_time_or_its_reader(shell):
    assert shell.ok("watch", "-w", "0", "n").endswith(" n is free\n")
    done = shell.sh("set -o pipefail; holdfast watch n | head -1")
    assert (done.returncode, done.stdout.count("\n"), done.stderr) == (0, 1, "")
    assert_fails(shell.sh("holdfast watch n > /dev/full"), 74, "cannot write")
    assert_fails(shell.run("watch", "a\nb"), 64, "name")


def test_a_signal_ends_it_although_its_reader_is_stuck(shell, tmp_path):
    reader, writer = os.pipe()
    with open(reader, "rb"), open(writer, "wb", buffering=0) as full:
        full.write(bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
        watch = shell.start("watch", "n", stdout=full)
        wait_until((tmp_path / "locks.db").exists, "the first look")
        shell.ok("run", "other", "true")
        watch.terminate()
        assert finish(watch).returncode == 128 + signal.SIGTERM


def test_a_store_that_never_answered_fails_unless_it_is_waited_for(shell):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        words = ("watch", "n", "--store", f"redis://127.0.0.1:{closed.getsockname()[1]}")
        done = shell.run(*words)
        assert_fails(done, 69, "refused")
        assert done.stdout == ""
        assert_fails(shell.run(*words, "--wait-for-store", "-w", "100ms"), 69, "127.0.0.1")

        patient = shell.start(*words, "--wait-for-store")
        assert re.fullmatch(f"{TIME} n is unknown: .*refused.*\n", patient.stdout.readline())
        line = json.loads(shell.start(*words, "--wait-for-store", "--json").stdout.readline())
        assert (line["held"], line["holders"], line["waiters"]) == (None, None, None)
        assert "refused" in line["error"]
        assert patient.poll() is None
