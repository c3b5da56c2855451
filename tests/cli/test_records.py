"""holdfast record."""

import base64

from cli.shell import assert_fails


def test_a_value_comes_back_byte_for_byte(shell):
    value = bytes(range(256)) * 2048
    shell.ok("record", "put", "k", "-", input=value, text=False)
    assert shell.ok("record", "get", "k", text=False) == value
    for size in 256, 257, 258:
        shell.ok("record", "put", "k", "-", input=value[:size], text=False)
        assert (
            shell.json("record", "get", "k")["value_base64"]
            == base64.b64encode(value[:size]).decode()
        )
    for text in "", "-5", "锁 '\"\n", "--json":
        shell.ok("record", "put", "k", "--", text)
        assert shell.ok("record", "get", "k") == shell.json("record", "get", "k")["value"] == text


def test_a_value_past_the_limit_is_refused_without_reading_it_all(shell):
    shell.ok("record", "put", "k", "kept")
    assert_fails(shell.sh("holdfast record put k - < /dev/zero"), 64, "512 KiB")
    assert shell.ok("record", "get", "k") == "kept"


def test_a_write_needs_the_version_that_it_names(shell):
    first = shell.json("record", "put", "k", "a", "--if-version", "0")["version"]
    assert shell.json("record", "get", "k") == {"key": "k", "version": first, "value": "a"}
    assert_fails(shell.run("record", "put", "k", "b", "--if-version", "0"), 75, "already exists")
    second = shell.json("record", "put", "k", "b", "--if-version", first)["version"]
    assert_fails(shell.run("record", "put", "k", "c", "--if-version", first), 75, "version")
    assert_fails(shell.run("record", "delete", "k", "--if-version", first), 75, "version")
    assert shell.ok("record", "delete", "k", "--if-version", second) == ""


def test_an_absent_record_exits_1(shell):
    assert_fails(shell.run("record", "get", "k"), 1, "no record 'k'")
    assert_fails(shell.run("record", "delete", "k"), 1, "no record 'k'")
    done = shell.run("record", "get", "-q", "--json", "k")
    assert (done.returncode, done.stdout, done.stderr) == (1, "", "")


def test_a_stale_token_exits_125(shell):
    shell.ok("record", "put", "k", "a", "--fence", "5")
    shell.ok("record", "get", "k", "--fence", "7")
    for words in ["put", "k", "b"], ["get", "k"], ["delete", "k"]:
        assert_fails(shell.run("record", *words, "--fence", "6"), 125, "later token")
    assert shell.ok("record", "get", "k") == "a"
