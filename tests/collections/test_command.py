"""The subcommands for collections."""

import os
import pty
import re
from pathlib import Path

import pytest

from harness.collection_command import Collections, bytes_of, finish

pytestmark = pytest.mark.only("redis", "sqlite")
on_redis = pytest.mark.stores("redis")

BINARY = b"\x00\xff\n\x1b[2J\r\n"


def play(holdfast, script):
    """Each line is `WORDS -> STATUS OUTPUT`, with | for a newline."""
    for line in script.strip().splitlines():
        words, status, output = re.fullmatch(r"\s*(.*?) +-> (\d+) ?(.*)", line).groups()
        done = holdfast.run(*words.split())
        printed = done.stdout.decode().replace("\n", "|").replace("\t", "=")
        assert (words, done.returncode, printed) == (words, int(status), output), done.stderr


def test_queue(holdfast):
    play(
        holdfast,
        """
        queue push q b              -> 0
        queue push q --front a      -> 0
        queue push q -- --c         -> 0
        queue length q              -> 0 3|
        queue peek q                -> 0 a
        queue peek q --back --json  -> 0 {"name": "q", "value": "--c"}|
        queue pop q --back          -> 0 --c
        queue pop q -w 10s          -> 0 a
        queue pop q --block         -> 0 b
        queue pop q                 -> 1
        queue peek q                -> 1
        queue pop q -w 100ms        -> 75
        queue pop q -w 0            -> 75
        queue pop q -w 1s --block   -> 64
        """,
    )


def test_list(holdfast):
    play(
        holdfast,
        """
        list range l --json   -> 0 []|
        list append l a       -> 0
        list append l c       -> 0
        list insert l 1 b     -> 0
        list set l -1 d       -> 0
        list get l -1         -> 0 d
        list get l 3          -> 1
        list get l one        -> 64
        list range l          -> 0 a|b|d|
        list range l 1 -2     -> 0 b|
        list range l 1 --json -> 0 [{"value": "b"}, {"value": "d"}]|
        list remove l b       -> 0
        list remove l b       -> 1
        list remove-at l 0    -> 0
        list length l --json  -> 0 {"name": "l", "length": 1}|
        """,
    )


def test_set(holdfast):
    play(
        holdfast,
        """
        set add s a --json      -> 0 {"name": "s", "added": true}|
        set add s a             -> 0
        set size s              -> 0 1|
        set members s           -> 0 a|
        set contains s a        -> 0
        set remove s a --json   -> 0 {"name": "s"}|
        set remove s a          -> 1
        set contains s a --json -> 1 {"name": "s", "contains": false}|
        """,
    )


def test_map(holdfast):
    play(
        holdfast,
        """
        map put-if-absent m k 1 -> 0
        map put-if-absent m k 2 -> 75
        map get m k             -> 0 1
        map put m k 3           -> 0
        map size m              -> 0 1|
        map entries m           -> 0 k=3|
        map entries m --json    -> 0 [{"key": "k", "value": "3"}]|
        map remove m k          -> 0
        map remove m k          -> 1
        map get m k             -> 1
        """,
    )


def test_counter(holdfast):
    play(
        holdfast,
        """
        counter get c                      -> 0 0|
        counter add c                      -> 0 1|
        counter add c -3 --json            -> 0 {"name": "c", "value": -2}|
        counter compare-and-set c 0 5      -> 75
        counter compare-and-set c -2 5     -> 0
        counter add c 1.5                  -> 64
        counter set c 9223372036854775808  -> 64
        counter set c 9223372036854775807  -> 0
        counter add c                      -> 64
        counter get c                      -> 0 9223372036854775807|
        """,
    )


def test_bytes_pass_through_pipes_and_json_unchanged(holdfast):
    holdfast("queue", "push", "q", "-", stdin=BINARY)
    assert holdfast("list", "range", "q", "-z") == BINARY + b"\0"
    assert bytes_of(holdfast.json("queue", "peek", "q")) == BINARY
    assert holdfast("queue", "pop", "q") == BINARY


def test_a_terminal_gets_no_control_characters(holdfast):
    holdfast("queue", "push", "q", "-", stdin=BINARY)
    for words in ("queue", "peek"), ("list", "range"):
        screen, terminal = pty.openpty()
        assert finish(holdfast.start(*words, "q", stdout=terminal)).returncode == 0
        os.close(terminal)
        with open(screen, "rb") as shown:
            assert shown.readline() == b"????[2J??\r\n"


def test_an_element_that_cannot_be_printed_goes_back(holdfast):
    for element in "ab":
        holdfast("queue", "push", "q", element)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as broken, open("/dev/full", "wb") as full:
        for stdout in broken, full:
            done = finish(holdfast.start("queue", "pop", "q", stdout=stdout))
            assert done.returncode == 74
            assert "back in the queue" in done.stderr
    assert holdfast("list", "range", "q") == b"a\nb\n"


@on_redis
@pytest.mark.parametrize("words", ["counter set n 1", "map put n k v", "map remove n mode"])
@pytest.mark.parametrize("compat", ["setnx", "redisson", "redisson-rw"])
def test_a_lock_in_a_peer_s_layout_is_not_taken_for_a_collection(store, agents, compat, words):
    agent = agents(store.url(compat=compat))
    held = agent.hold("n")
    done = Collections(store.url(compat="redisson")).run(*words.split())
    assert done.returncode == 64
    assert f"'{store.namespace}:n'" in done.stderr
    assert f"compat={compat.removesuffix('-rw')}" in done.stderr
    assert agent.renew(hold=held.hold).status == "OK"


@on_redis
def test_a_map_that_expires_and_has_a_mode_is_still_a_map(store):
    holdfast = Collections(store.url(compat="redisson"))
    holdfast("map", "put", "m", "mode", "read")
    store.server.ask("EXPIRE", f"{store.namespace}:m", 100)
    play(
        holdfast,
        """
        map put-if-absent m mode x -> 75
        map put-if-absent m k 1    -> 0
        map remove m mode          -> 0
        map remove m mode          -> 1
        map entries m              -> 0 k=1|
        """,
    )


FILL = """
for i = 1, ARGV[2] do
  local element = string.format('%015d', i)
  if ARGV[1] == 'HSET' then redis.call('HSET', KEYS[1], element, '')
  else redis.call(ARGV[1], KEYS[1], element) end
end"""


@on_redis
@pytest.mark.parametrize(
    ("fill", "words"), [("RPUSH", "list range"), ("SADD", "set members"), ("HSET", "map entries")]
)
def test_a_million_elements_are_paged_through_in_constant_memory(store, monkeypatch, fill, words):
    monkeypatch.setenv("ASAN_OPTIONS", "quarantine_size_mb=0")  # or it would keep what is freed
    holdfast, key = Collections(store.url(compat="redisson")), f"{store.namespace}:big"

    def peak_kib(count):
        store.server.ask("EVAL", FILL, 1, key, fill, count)
        with holdfast.start(*words.split(), "big") as process:
            # The rest is more than a pipe holds, so the command is still there to be measured.
            lines = [process.stdout.readline() for _ in range(count - 10000)]
            status = Path(f"/proc/{process.pid}/status").read_text()
            lines += process.stdout.readlines()
        store.server.ask("UNLINK", key)
        assert process.returncode == 0
        assert len(set(lines)) == count
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1])

    assert peak_kib(1_000_000) < peak_kib(30_000) + 4096
