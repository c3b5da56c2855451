"""A script gets from today's command what it got from a release's."""

import json
import re
import socket

import pytest

from harness.process import wait_until
from release.versions import TODAY

# Each line is run by itself, and prints only what a script may rely on. Another client holds
# `busy`, with one more in its queue, and nothing listens at $DOWN.
LOCKS = r"""
holdfast run n -c 'echo "$HOLDFAST_NAME"; test "$HOLDFAST_TOKEN" -gt 0'
holdfast run --nonblock --exclusive --verbose n --command 'exit 7'
holdfast run -x -w 1m -v --lease 1h30m --grace 0.5 n -- printf '[%s]' -n 'a b'
echo input | holdfast --store "$HOLDFAST_STORE" run n cat
holdfast run -n busy echo ran
holdfast run --quiet --wait 100ms busy echo ran
holdfast run -n -E 0 busy echo ran
holdfast run -ns --conflict-exit-code 9 busy echo ran
holdfast run n -c 'kill -TERM $$'
holdfast run --max-hold 100ms n sleep 60
holdfast run n holdfast break -q n --force --now
holdfast run n /dev/null
holdfast run n no-such-command
holdfast run --store "$DOWN" n echo ran
holdfast run --no-such-option n echo ran
holdfast run --lease 1ms n echo ran
holdfast run --shared n holdfast run n echo ran
holdfast run --label mine --limit 3 n holdfast status n --json
holdfast run -s n holdfast ls n --json
holdfast run --once-for key --retry-failed n -c 'echo ran; false'
holdfast run --once-for key n echo ran
holdfast run --once-for key n echo ran
holdfast run --once-per 366d other echo ran
holdfast status -q busy
holdfast status busy --json
holdfast status free --json
holdfast ls --json
holdfast ls free --json
holdfast break free --force --json
holdfast run n -c 'holdfast break n --token "$HOLDFAST_TOKEN" --now --json'
holdfast acquire -n busy --lease 1m
holdfast acquire --json --lease 1m --label mine --limit 2 seat
holdfast acquire --lease 1m -w 1m step > handle
holdfast renew "$(cat handle)" --lease 2m --json
holdfast release "$(cat handle)" --json
holdfast release "$(cat handle)"
holdfast record get k
holdfast record put k one --if-version 0 --fence 5 --json
holdfast record put k two --if-version 0
holdfast record put k two --fence 4
holdfast record get k
holdfast record get k --json
printf '\377' | holdfast record put k - && holdfast record get k --json
holdfast record delete k --json
holdfast doctor --json
holdfast schema --json
holdfast --version --json
holdfast -V > /dev/null && holdfast -h > /dev/null && holdfast run --help > /dev/null
"""

COLLECTIONS = r"""
holdfast queue push q a --json
holdfast queue push q b --front && holdfast queue push q c --back
holdfast queue peek q --json
holdfast queue length q --json
holdfast queue pop q --back --block
holdfast queue pop q -n --json
holdfast queue pop none
holdfast queue pop none -w 10ms
holdfast list append l a && holdfast list insert l 0 b && holdfast list append l c
holdfast list set l 0 d && holdfast list get l 0
holdfast list range l --json
holdfast list range l 0 1 -z
holdfast list range l --zero
holdfast list remove l a && holdfast list remove-at l 0 --json
holdfast list length l
holdfast set add s a --json
holdfast set contains s b --json
holdfast set members s
holdfast set remove s a && holdfast set size s --json
holdfast map put m k v && holdfast map put-if-absent m k w
holdfast map get m k --json
holdfast map entries m
holdfast map entries m --json
holdfast map remove m k && holdfast map size m
holdfast counter add c 5 --json
holdfast counter compare-and-set c 4 6
holdfast counter set c 9 && holdfast counter get c
holdfast map get c k
"""

# JSON fields whose values differ from one run to the next, so that only their types count.
VARYING = {"token", "handle", "pid", "held_ms", "lease_left_ms", "version", "namespace", "sql"}
VARYING |= {"round_trip_us", "probe_us", "warnings"}


def still_has(new, old):
    """Fields may be added."""
    if type(new) is not type(old):
        return False
    if isinstance(old, dict):
        return old.keys() <= new.keys() and all(
            type(new[key]) is type(value) if key in VARYING else still_has(new[key], value)
            for key, value in old.items()
        )
    if isinstance(old, list):
        return len(new) == len(old) and all(map(still_has, new, old))
    return new == old


@pytest.fixture
def transcript(store, shell, clients):
    """transcript(version, script) is each line's result, in a namespace of its own."""

    def run(version, script):
        store.namespace += "x"
        holder, waiter = (clients(TODAY, store.url()) for _ in range(2))
        holder.hold("busy")
        waiter.wait_aside(name="busy")
        wait_until(lambda: len(holder.claims("busy")) == 2, "the claim to queue")
        down = f"redis://127.0.0.1:{closed.getsockname()[1]}?timeout=200ms"
        env = {**version.env, "HOLDFAST_STORE": store.url(), "DOWN": down}
        return {
            (number, line): shell.sh(line, env=env)
            for number, line in enumerate(script.strip().splitlines())
        }

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield run


def assert_same(results, released):
    for (number, line), old in released.items():
        new = results[number, line]
        assert new.returncode == old.returncode, f"{line}\n{new.stderr}"
        if "--json" in line and old.stdout:
            assert still_has(json.loads(new.stdout), json.loads(old.stdout)), (
                f"{line}\nwas: {old.stdout}is: {new.stdout}"
            )
        else:
            assert new.stdout == old.stdout, line
        assert old.stderr or not new.stderr, f"{line}\nwas silent, but says: {new.stderr}"


def statuses(results):
    return {done.returncode for done in results.values()}


def test_a_script_that_locks_gets_the_same_statuses_and_output(old, upgraded, transcript):
    released = transcript(old, LOCKS)
    assert statuses(released) == {0, 1, 7, 9, 64, 69, 75, 124, 125, 126, 127, 143}
    assert_same(transcript(TODAY, LOCKS), released)
    assert_same(transcript(upgraded, LOCKS), released)


@pytest.mark.stores("redis")
def test_a_script_that_uses_collections_gets_the_same(old, upgraded, transcript):
    released = transcript(old, COLLECTIONS)
    assert statuses(released) == {0, 1, 64, 75}
    assert_same(transcript(TODAY, COLLECTIONS), released)
    assert_same(transcript(upgraded, COLLECTIONS), released)


def flags(shell, version, *words):
    """Each subcommand's flags, by its --help."""
    text = shell.ok(*words, "--help", env=version.env)
    found = {words: set(re.findall(r"(?:^ +|, )(--?[a-zA-Z][\w-]*)", text, re.M))}
    listing = re.search(r"^Subcommands:\n(.*?)\n\n", text, re.M | re.S)
    for word in re.findall(r"^  (\S+)", listing[1], re.M) if listing else []:
        found |= flags(shell, version, *words, word)
    return found


def test_each_subcommand_keeps_its_flags_and_the_scripts_here_use_them_all(old, shell):
    today = flags(shell, TODAY)
    scripts = LOCKS + COLLECTIONS
    for words, released in flags(shell, old).items():
        assert "--help" in released
        assert released <= today[words], words
        assert released <= set(scripts.split()), words
        assert " ".join(["holdfast", *words]) in scripts
