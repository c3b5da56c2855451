"""holdfast metrics"""

import re
import time

import pytest

from cli.shell import assert_fails
from harness import ROOT
from harness.promtool import promtool
from harness.stores.sql_user import SqlUser

ODD = 'a "b" \\n {c},*é'
MOST = 1000
STATES = "ready", "delayed", "running", "dead"
LAST_SUCCESS = "job_last_success_timestamp_seconds"
LABEL = r'(\w+)="((?:[^"\\]|\\.)*)"'


def scrape(shell, *words, space=None):
    """Each value by its metric, without "holdfast_", and the values of its further labels."""
    text = shell.ok("metrics", *words)
    promtool("check", "metrics", input=text)
    found = {}
    for line in re.findall(r"^[^#\n].*", text, re.M):
        metric, labels, value = re.fullmatch(r"holdfast_(\w+)\{(.*)\} (\S+)", line).groups()
        (first, its_space), *labels = re.findall(LABEL, labels)
        assert first == "namespace" and space in (None, its_space)
        series = (metric, *(re.sub(r"\\(.)", r"\1", text) for _, text in labels))
        assert series not in found
        found[series] = float(value)
    return found


def names_in(found, metric):
    return {series[1] for series in found if series[0] == metric}


@pytest.mark.not_stores("sentinel")
@pytest.mark.needs("records", "shared", "queue")
def test_metrics_show_locks_jobs_and_queues(shell, store):
    began = time.time()
    long_name = "j" * 255
    for name in "good", long_name:
        shell.ok("run", "--once-for", "1", name, "true")
    assert shell.run("run", "--once-for", "1", ODD, "false").returncode == 1
    shell.hold("-s", ODD)
    shell.hold("-s", ODD)
    shell.queue(ODD, "true")
    has_tasks = "tasks" not in store.lacks
    if has_tasks:
        for queue in ODD, "emptied":
            shell.ok("task", "add", queue, "v")
        shell.run("task", "work", ODD, "--drain", "--attempts", "1", "false")
        shell.ok("task", "work", "emptied", "--drain", "true")
        for delay in "0", "0", "1h":
            shell.ok("task", "add", ODD, "v", "--delay", delay)

    found = scrape(shell, space=store.namespace)
    took = time.time() - began
    assert (found["lock_holders", ODD], found["lock_waiters", ODD]) == (2, 1)
    assert [found[total,] for total in ("locks", "holders", "waiters", "jobs")] == [1, 2, 1, 3]
    assert 0 < found["lock_oldest_hold_seconds", ODD] == found["oldest_hold_seconds",] < took
    assert found[LAST_SUCCESS, ODD] == 0
    earliest = int(began) - 0.001 if store.family == "etcd" else began  # its clock has seconds
    for name in "good", long_name:
        assert earliest < found[LAST_SUCCESS, name] < time.time()
    assert names_in(found, "queue_tasks") == ({ODD} if has_tasks else set())
    if has_tasks:
        assert 0 < found["lock_lease_left_seconds", ODD] <= 121
        assert [found["queue_tasks", ODD, state] for state in STATES] == [2, 1, 0, 1]
        assert [found["tasks", state] for state in STATES] == [2, 1, 0, 1]
        assert 0 < found["queue_oldest_ready_seconds", ODD] < took
        page = (ROOT / "docs/monitoring.md").read_text()
        assert {*re.findall(r"`holdfast_(\w+)`", page)} == {series[0] for series in found}

    for prefix, totals in (ODD[:-1], [1, 1, has_tasks]), ("jj", [0, 1, 0]), ("*", [0, 0, 0]):
        found = scrape(shell, prefix)
        assert [found[total, prefix] for total in ("locks", "jobs", "queues")] == totals


@pytest.mark.only("redis", "zookeeper")
def test_metrics_work_in_a_layout_of_a_peer(shell, store):
    compat, name = ("redisson", "n") if store.family == "redis" else ("curator", "/n")
    shell.env["HOLDFAST_STORE"] = store.url(compat=compat)
    shell.ok("run", "--once-for", "1", name, "true")
    shell.hold(name)
    found = scrape(shell)
    assert found["lock_holders", name] == 1 and found[LAST_SUCCESS, name] > 0


@pytest.mark.only("sqlite", "postgres", "mariadb", "mysql")
def test_metrics_and_completion_create_no_table(shell, store, tmp_path):
    empty = store.with_new_database(tmp_path)
    shell.env.update(HOLDFAST_STORE=empty.url(), HOLDFAST_COMPLETION_TIMEOUT="1m")
    assert set(scrape(shell).values()) == {0}
    assert shell.ok("__names", "status", "") == ""
    assert not empty.has_schema()
    shell.ok("acquire", "n", "--lease", "1m")
    assert scrape(shell)["locks",] == 1
    with pytest.raises(Exception, match="holdfast_tasks"):
        empty.ask("SELECT 1 FROM holdfast_tasks")


@pytest.mark.only("postgres", "mariadb", "mysql")
def test_a_user_who_may_only_read_sees_the_queues_beyond_a_long_one(shell, store):
    for queue in "a", "b":
        shell.ok("task", "add", queue, "v")
    path = "path || n::text::bytea" if store.dialect == "postgres" else "CONCAT(path, n)"
    store.ask(
        f"""INSERT INTO holdfast_tasks
            (path, space, queue, id, bucket, state, due, added, size, value)
        WITH RECURSIVE more (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM more WHERE n < 300)
        SELECT {path}, space, queue, id, bucket, state, due, added, size, value
            FROM holdfast_tasks, more
            WHERE space = {store.literal(store.namespace)} AND queue = {store.literal("a")}"""
    )
    user = SqlUser(store)
    if store.dialect == "postgres":
        store.ask(f"REVOKE pg_write_all_data FROM {user.name}")
    else:
        store.ask(f"REVOKE INSERT, UPDATE, DELETE, EXECUTE ON app.* FROM '{user.name}'")
    found = scrape(shell, "--store", user.url())
    assert [found["queue_tasks", queue, "ready"] for queue in ("a", "b")] == [301, 1]


@pytest.mark.only("sqlite")
def test_only_the_most_urgent_names_get_series_but_all_are_in_the_totals(shell, store, tmp_path):
    store = store.with_new_database(tmp_path)
    shell.env["HOLDFAST_STORE"] = store.url()
    shell.ok("acquire", "old", "--lease", "1h")
    shell.hold("wanted")
    shell.queue("wanted", "true")
    shell.ok("task", "add", "with-dead", "v")
    for _ in range(2):
        shell.ok("task", "add", "long", "v")
    shell.ok("run", "--once-for", "1", "good", "true")
    shell.run("run", "--once-for", "1", "never", "false")

    copies = 2 * MOST + 100
    numbers = f"""WITH RECURSIVE numbers (n) AS
        (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {copies})"""
    copy = "CAST(printf('c%04d', n) AS BLOB)"
    store.ask(
        f"""{numbers} INSERT INTO holdfast_claims
        SELECT space, {copy}, token, id, shared, seats, granted, renewed, expires, revoked, host,
            pid, label FROM holdfast_claims, numbers WHERE name = {store.literal("old")}"""
    )
    store.ask(
        "UPDATE holdfast_claims SET granted = granted - 120000000"
        f" WHERE name = {store.literal('old')}"
    )
    store.ask(
        f"""{numbers} INSERT INTO holdfast_tasks
            (path, space, queue, id, bucket, state, due, added, size, value)
        SELECT {copy}, space, {copy}, id, bucket, 1, added * 2, added, size, value
            FROM holdfast_tasks, numbers WHERE queue = {store.literal("with-dead")}"""
    )
    store.ask(f"UPDATE holdfast_tasks SET state = 3 WHERE queue = {store.literal('with-dead')}")
    store.ask(
        f"""{numbers} INSERT INTO holdfast_records
        SELECT space, CAST('holdfast/history/' || {copy} AS BLOB), version, fence,
            CAST(replace(value, 'good', {copy}) AS BLOB)
            FROM holdfast_records, numbers WHERE name = {store.literal("holdfast/history/good")}"""
    )

    found = scrape(shell)
    first = [f"c{n:04}" for n in range(1, MOST)]
    assert names_in(found, "lock_holders") == {"wanted", "old", *first[:-1]}
    assert names_in(found, "queue_tasks") == {"with-dead", "long", *first[:-1]}
    assert names_in(found, LAST_SUCCESS) == {"never", *first}
    for kind in "locks", "jobs", "queues":
        assert (found[kind,], found["omitted", kind]) == (copies + 2, copies + 2 - MOST)
    assert found["holders",] == copies + 2
    assert [found["tasks", state] for state in STATES] == [2, copies, 0, 1]


def test_an_unreadable_history_is_counted_and_hides_no_other(shell):
    shell.ok("run", "--once-for", "1", "good", "true")
    for name in "a", "z":
        shell.ok("record", "put", f"holdfast/history/{name}", "history2")
    found = scrape(shell)
    assert names_in(found, LAST_SUCCESS) == {"good"}
    assert (found["jobs",], found["unreadable", "jobs"]) == (1, 2)
    said = shell.run("metrics", "-v", "z").stderr
    assert "cannot read 'holdfast/history/z'" in said and "history/a" not in said


@pytest.mark.only("redis")
def test_so_are_a_lock_and_a_queue_of_a_newer_release(shell, store):
    for name in "good", "newer":
        shell.ok("acquire", name, "--lease", "1m")
        shell.ok("task", "add", name, "v")
    (lock,) = store.server.ask("KEYS", f"{store.namespace}:*:lock:newer")
    (queue,) = store.server.ask("KEYS", f"{store.namespace}:*:tasks:newer")
    store.server.ask("SET", lock, "2 something new")
    store.server.ask("HSET", queue, "#", 2)
    found = scrape(shell)
    assert names_in(found, "lock_holders") == names_in(found, "queue_tasks") == {"good"}
    assert [found["unreadable", kind] for kind in ("locks", "jobs", "queues")] == [1, 0, 1]
    assert shell.ok("__names", "status", "") == "good\n"
    assert_fails(shell.run("ls"), 64, "newer holdfast")


@pytest.mark.only("redis")
def test_so_is_a_peers_lock_that_this_user_may_not_read(shell, store):
    user = store.namespace
    store.server.ask("ACL", "SETUSER", user, "on", ">pw", f"~{user}:ours*", "+@all")
    for name in "ours", "theirs":
        store.server.ask("SET", f"{user}:{name}", "owner", "PX", 60000)
    found = scrape(shell, "--store", store.url(compat="setnx").replace("//", f"//{user}:pw@"))
    assert (names_in(found, "lock_holders"), found["unreadable", "locks"]) == ({"ours"}, 1)


@pytest.mark.only("redis")
def test_a_failure_on_the_way_prints_no_metrics(shell, link):
    shell.ok("acquire", "n", "--lease", "1m")
    shell.ok("run", "--once-for", "1", "job", "true")
    link.cut_at(b"history/job")
    done = shell.run("metrics", "--store", link.url(timeout="500ms"))
    assert (done.returncode, done.stdout) == (69, "")
    assert_fails(shell.run("metrics", "a\nb"), 64, "prefix")
