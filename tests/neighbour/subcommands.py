"""Every subcommand that works on a lock or a record."""

import json

from harness.collection_command import Collections


def use_every_subcommand(url, name):
    """Gives each one's exit status. What a store or layout refuses is for the caller to judge."""
    holdfast = Collections(url).run
    statuses = {}

    def run(label, *words):
        done = holdfast(*words)
        statuses[label] = done.returncode
        return done.stdout

    run("status", "status", name)
    run("ls", "ls")
    run("watch", "watch", "-w", "0", name)
    run("run", "run", "-n", name, "true")
    run("shared", "run", "-n", "-s", name, "true")
    run("wait", "run", "-w", "50ms", name, "true")
    run("once", "run", "--once-per", "1d", name, "true")
    run("history", "history", name)
    handle = run("acquire", "acquire", "-n", "--lease", "20s", name).strip()
    if handle:
        run("renew", "renew", handle, "--lease", "25s", "--label", "new")
        run("step", "run", "--handle", handle, "true")
        run("release", "release", handle)
    run("acquire id", "acquire", "-w", "50ms", "--lease", "20s", "--id", "a", name)
    run("release id", "release", "--id", "a", name)
    run("put", "record", "put", name, "v", "--fence", "1")
    run("get", "record", "get", name)
    run("delete", "record", "delete", name)
    run("metrics", "metrics")
    run("doctor", "doctor")
    run("break", "break", name, "--force")
    run("break now", "break", name, "--force", "--now")
    return statuses


def use_free_and_held(url, name, agents):
    """Uses every subcommand on a lock that works, first free and then held."""
    free = use_every_subcommand(url, name)
    worked = {label for label, status in free.items() if status == 0}
    assert "metrics" in worked, free
    assert worked >= {"ls", "run", "wait", "once", "put", "get", "delete", "doctor"}, free
    holder = agents(url)
    held = holder.hold(name)
    [claim] = json.loads(Collections(url)("status", name, "--json"))["holders"]
    assert 0 <= claim["held_ms"] < 60000
    busy = use_every_subcommand(url, name)
    assert [busy[label] for label in ("status", "run", "wait", "break now")] == [0, 75, 75, 0], busy
    assert holder.unlock(hold=held.hold).status == "LOST"
