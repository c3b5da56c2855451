"""What one version wrote, the other opens: after an upgrade, and after going back."""

import json

import pytest

from release.layouts import NAME, each_layout
from release.versions import TODAY
from sql.test_schema import add_user, run_script

FAR_AHEAD = 10**12  # of the clock, in microseconds


@pytest.fixture
def command(shell):
    """command(version, url) is a function that runs a line of words, and gives its result."""
    return lambda version, url: (
        lambda line, *more: shell.run("--store", url, *line.split(), *more, env=version.env)
    )


def output(done):
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@each_layout
def test_records_keep_their_values_versions_and_fences(unused, layout, first, second, clients):
    writer = clients(first, layout.url(unused))
    written = writer.put(key="/kept", value="välue", fence=7)
    gone = writer.put(key="/deleted", value="value")
    assert writer.put(key="/deleted", fence=7).status == "OK"
    writer.close()

    reader = clients(second, layout.url(unused))
    read = reader.get(key="/kept")
    assert (read.status, read.value, read.version) == ("OK", "välue", written.version)
    assert reader.get(key="/deleted").status == "NOT_FOUND"
    for key in "/kept", "/deleted":
        assert reader.put(key=key, value="stale", fence=6).status == "FENCED"
    assert reader.put(key="/deleted", value="back", expected=0).version > gone.version
    assert reader.put(key="/kept", value="next", expected=written.version, fence=8).status == "OK"

    writer = clients(first, layout.url(unused))
    assert writer.get(key="/kept").value == "next"
    assert writer.put(key="/kept", value="late", expected=written.version).status == "CONFLICT"
    assert writer.put(key="/kept", value="stale", fence=7).status == "FENCED"


def advance_counters(store):
    """Leaves them as a clock that was then set back would. ZooKeeper's tokens use no clock."""
    if store.family == "sql":
        store.ask(f"UPDATE holdfast_buckets SET counter = counter + {FAR_AHEAD}")
    elif store.family == "redis":
        for server in store.primaries() if hasattr(store, "primaries") else [store.server]:
            for pattern in f"{store.namespace}:*:counter", f"*_token:*{store.namespace}*":
                for key in server.ask("KEYS", pattern):
                    server.ask("INCRBY", key, FAR_AHEAD)


@each_layout
def test_tokens_go_on_from_the_stored_counter(unused, layout, first, second, clients):
    def next_token(version):
        agent = clients(version, layout.url(unused))
        token = agent.hold(NAME).token
        agent.close()
        return token

    token = next_token(first)
    advance_counters(unused)
    ahead = 0 if unused.family == "zookeeper" else FAR_AHEAD
    assert token + ahead < next_token(second) < next_token(first)


@each_layout
def test_a_period_that_was_used_up_stays_so(unused, layout, first, second, command):
    one, other = (command(version, layout.url(unused)) for version in (first, second))
    assert output(one(f"run --once-for monday {NAME} echo ran")) == "ran\n"
    assert output(other(f"run --once-for monday {NAME} echo ran")) == ""
    assert output(other(f"run --once-for tuesday {NAME} echo ran")) == "ran\n"
    for day in "monday", "tuesday":
        assert output(one(f"run --once-for {day} {NAME} echo ran")) == ""
    for run, expected in (one, "ran\n"), (other, ""):
        assert output(run("run --once-per 366d /yearly echo ran")) == expected


@pytest.mark.not_stores("zookeeper")
@each_layout
def test_a_handle_renews_and_releases_a_lock_that_was_left_held(
    unused, layout, first, second, command
):
    one, other = (command(version, layout.url(unused)) for version in (first, second))
    handle = output(one(f"acquire --lease 10m {NAME}")).strip()
    assert other(f"run -n {NAME} true").returncode == 75
    output(other("renew --lease 1h", handle))
    [holder] = json.loads(output(one(f"status --json {NAME}")))["holders"]
    assert holder["lease_left_ms"] > 10 * 60 * 1000
    output(other("release", handle))
    assert one("renew --lease 1h", handle).returncode == 125
    output(one(f"run -n {NAME} true"))


@pytest.mark.stores("redis")
@each_layout
def test_collections_keep_their_elements(store, layout, first, second, command):
    one, other = (command(version, layout.url(store)) for version in (first, second))
    for write, read, expected in [
        ("queue push q a", "queue pop q", "a"),
        ("list append l a", "list range l", "a\n"),
        ("set add s a", "set members s", "a\n"),
        ("map put m k v", "map entries m", "k\tv\n"),
        ("counter set c 41", "counter add c", "42\n"),
    ]:
        output(one(write))
        assert output(other(read)) == expected


@pytest.mark.stores("sql")
def test_collections_join_the_tables_of_a_release_whose_clients_go_on_locking(
    empty, old, command, clients
):
    url = empty.url()
    holder = clients(old, url)
    held = holder.hold(NAME)
    today, released = command(TODAY, url), command(old, url)
    output(today("queue push q a"))
    assert holder.renew(hold=held.hold).status == "OK"
    for version in today, released:
        assert version(f"run -n {NAME} true").returncode == 75
    assert holder.unlock(hold=held.hold).status == "OK"
    output(released(f"run -n {NAME} true"))
    assert output(today("queue pop q")) == "a"


@pytest.mark.stores("sql")
def test_a_release_locks_on_tables_that_a_collection_made(empty, old, command):
    today, released = command(TODAY, empty.url()), command(old, empty.url())
    output(today("counter set c 41"))
    output(released(f"run -n {NAME} true"))
    assert output(today("counter add c")) == "42\n"


@pytest.mark.stores("postgres", "mariadb", "mysql")
def test_a_role_that_may_create_nothing_works_on_the_other_versions_schema(
    empty, first, second, command, clients
):
    name, url = add_user(empty)
    assert command(second, url)(f"run -n {NAME} true").returncode == 77
    run_script(empty, output(command(first, empty.url())("schema")))
    if empty.dialect == "postgres":
        tables = "holdfast_buckets, holdfast_claims, holdfast_records"
        empty.ask(f"GRANT SELECT, INSERT, UPDATE, DELETE ON {tables} TO {name}")

    agent, rival = clients(second, url), clients(first, url)
    held = agent.hold(NAME)
    assert agent.put(key="k", value="v", fence=held.token).status == "OK"
    assert agent.diagnose().status == "OK"
    for _ in "before the administrator runs the other script", "after":
        assert rival.lock(name=NAME, wait=100).status == "BUSY"
        assert agent.renew(hold=held.hold).status == "OK"
        assert rival.get(key="k").value == "v"
        run_script(empty, output(command(second, empty.url())("schema")))
    assert agent.revoke(name=NAME, token=held.token).status == "OK"
    assert agent.unlock(hold=held.hold).status == "LOST"
    assert rival.hold(NAME).token > held.token
