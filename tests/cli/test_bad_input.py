"""Bad input gets its own status and one line. The job does not start, and nothing is left held."""

import shlex

import pytest

from cli.shell import assert_fails
from harness.process import free_port
from harness.stores.redis import RedisServer

RUN = {
    "--wait soon n": "--wait",
    "--wait -1 n": "--wait",
    "--lease 1ms n": "from 500ms to 24h",
    "--lease 25h n": "from 500ms to 24h",
    "--lease 10s --grace 6s n": "--grace 6s does not fit",
    "--max-hold 0 n": "--max-hold",
    "--limit 0 n": "--limit",
    "--limit 2x n": "'2x'",
    "-E 256 n": "0 to 255",
    "-n -w 1 n": "cannot be used with",
    "-x -s n": "cannot be used with",
    "--nonblock=1 n": "takes no value",
    "--json n": "unknown option '--json'",
    "-Z n": "unknown option '-Z'",
    "--leese 5s n": "did you mean '--lease'?",
    "n --max-hodl=5s": "did you mean '--max-hold'?",
    "--non n": "did you mean '--nonblock'?",
    "--retry-failed n": "needs --once-per",
    "--once-per 1h -s n": "cannot be used with",
    "--once-per 400d n": "366d",
    "--once-for '' n": "period",
    "-c true n": "not both",
    "''": "name",
    "'a\x1b[2Jb'": "control",
    "x" * 256: "255",
    "--label 'a\nb' n": "label",
    "--store '' n": "URL",
    "--store localhost n": "URL",
    "--store mongo://127.0.0.1 n": "mongo",
    "--store redis://127.0.0.1:port n": "port",
    "--store sqlite:locks.db?leese=5s n": "leese",
}

OTHERS = {
    "": "subcommand is missing",
    "stauts n": "did you mean 'status'?",
    "rnu n true": "did you mean 'run'?",
    "record gte k": "did you mean 'record get'?",
    "record": "holdfast record --help",
    "frobnicate": "holdfast --help",
    "-n run n true": "after it",
    "run": "NAME is missing",
    "run n": "COMMAND is missing",
    "run n --wait": "needs a value",
    "status a b": "'b' is one argument too many",
    "break n": "--token",
    "break n --token 1 --force": "cannot be used with",
    "acquire n": "--lease is missing",
    "release nonsense": "not a lock's handle",
    "record put k": "VALUE is missing",
    "record put k v --if-version -1": "--if-version",
    "record get k --fence 0": "--fence",
}


@pytest.mark.parametrize("line", RUN, ids=lambda line: line[:30])
def test_a_bad_run_is_refused_with_the_cause(shell, line):
    done = shell.run("run", *shlex.split(line), "touch", "ran")
    assert_fails(done, 64, RUN[line])
    assert "\x1b" not in done.stderr
    assert not shell.exists("ran")
    assert not shell.exists("locks.db") or shell.json("ls") == []


@pytest.mark.parametrize("line", OTHERS)
def test_a_bad_command_line_is_refused_with_the_cause(shell, line):
    assert_fails(shell.run(*line.split()), 64, OTHERS[line])


def test_a_name_that_is_not_utf8_is_refused(shell):
    assert_fails(shell.run("run", b"caf\xe9", "true"), 64, "UTF-8")


@pytest.mark.parametrize(
    "line",
    [
        "URL",
        "--stor=URL ls",
        "status n URL",
        "run -w URL n true",
        "run -E URL n true",
        "run n URL",
        "release URL",
    ],
)
def test_a_url_in_the_wrong_place_does_not_show_its_password(shell, line):
    done = shell.run(*line.replace("URL", "redis://u:hunter2@127.0.0.1").split())
    assert done.returncode in (64, 127) and done.stderr and "hunter2" not in done.stderr


def test_busy_down_denied_read_only_and_full_are_told_apart(shell):
    server = RedisServer(shell.folder / "redis", "--requirepass", "hunter2", password="hunter2")
    shell.cleanup.callback(server.kill)
    url = f"redis://:hunter2@127.0.0.1:{server.start().port}"

    def attempt(url, name="n"):
        done = shell.run("run", "--store", url, "-n", "-E", "0", name, "touch", "ran")
        assert "hunter" not in done.stderr and not shell.exists("ran")
        return done

    shell.ok("acquire", "--store", url, "--lease", "1h", "held")
    assert attempt(url, "held").returncode == 0
    assert_fails(attempt(f"redis://:hunter2@127.0.0.1:{free_port()}"), 69, "refused")
    assert_fails(attempt(url.replace("hunter2", "hunter3")), 77, "password")
    server.ask("CONFIG", "SET", "maxmemory", "1")
    assert_fails(attempt(url), 69, "memory")
    server.ask("CONFIG", "SET", "maxmemory", "0")
    server.ask("REPLICAOF", "127.0.0.1", free_port())
    assert_fails(attempt(url), 69, "replica")


def test_a_file_that_is_not_a_database_is_refused_and_kept(shell):
    notes = "my notes\n" * 200
    (shell.folder / "locks.db").write_text(notes)
    assert_fails(shell.run("run", "n", "touch", "ran"), 64, "locks.db", "database")
    assert (shell.folder / "locks.db").read_text() == notes
    assert not shell.exists("ran")


def test_a_disk_that_takes_no_more_is_reported(shell):
    done = shell.sh("trap '' XFSZ; ulimit -f 1; holdfast run -n n touch ran")
    assert_fails(done, 69, "locks.db")
    assert not shell.exists("ran")
    shell.ok("run", "-n", "n", "true")


@pytest.mark.parametrize(
    "text",
    [
        "URL",
        "URL\r\n",
        "\ufeffURL\n",
        "\ufeff# our locks\r\n\r\n  URL  # here\r\n\r\n# sqlite:old.db",
    ],
)
def test_a_store_file_reads_the_same_however_it_was_saved(shell, text):
    path = shell.folder / "config" / "holdfast" / "store"
    path.parent.mkdir(parents=True)
    path.write_bytes(text.replace("URL", shell.env["HOLDFAST_STORE"]).encode())
    shell.hold("n")
    assert shell.run("run", "-n", "n", "true", env={"HOLDFAST_STORE": None}).returncode == 75


def test_a_configured_store_that_is_wrong_never_falls_back_to_the_default(shell):
    assert_fails(shell.run("run", "n", "true", env={"HOLDFAST_STORE": ""}), 64, "HOLDFAST_STORE")
    path = shell.folder / "config" / "holdfast" / "store"
    path.parent.mkdir(parents=True)
    path.write_text("# nothing yet\n")
    assert_fails(shell.run("run", "n", "true", env={"HOLDFAST_STORE": None}), 64, str(path))
    assert not shell.exists("state")
    path.unlink()
    shell.ok("run", "n", "true", env={"HOLDFAST_STORE": None})
    assert shell.exists("state/holdfast/locks.db")
