"""Task queues on one server: what is stored, what admins do to it, and what it costs."""

import contextlib

import pytest

from harness.agent import FOREVER
from harness.collection_command import Collections
from harness.process import wait_until
from harness.stores.redis import RedisServer
from harness.tour import DEAD, DELAYED, READY, RUNNING

# Where the index keeps each kind of member.
DEAD_BAND, DELAYED_BAND, RUNNING_BAND = -8 * 10**15, 10**13, 2 * 10**13
IDLE_BAND, SENDERS_BAND = 81 * 10**14, 82 * 10**14


class Queue:
    """The queue "q" on a server of its own, as an admin sees it."""

    def __init__(self, server, client):
        self.server, self.redis = server, client
        self.url = f"redis://127.0.0.1:{server.port}"

    def key(self, kind):
        [key] = self.redis.keys(f"holdfast:*:{kind}:q")
        return key

    def now_ms(self):
        seconds, micros = self.redis.time()
        return seconds * 1000 + micros // 1000

    def idle_claims(self):
        keys = self.redis.keys("holdfast:*:task-index:q")
        return keys and self.redis.zrangebyscore(keys[0], IDLE_BAND, SENDERS_BAND - 1)

    def calls(self, command):
        return self.redis.info("commandstats").get(f"cmdstat_{command}", {"calls": 0})["calls"]

    def plant(self, count, state, at):
        """Writes tasks t0, t1 and so on, older than any other. at(i) is each one's AT."""
        fields, scores = {}, {}
        for i in range(count):
            number, worker = 10**15 + i, f"{i:032x} 1 1 host " if state in "rl" else ""
            fields |= {number: f"{state} {at(i)} 1 1 t{i}\t\t{worker}", f"v{number}": "x"}
            fields |= {f"i:t{i}": number, **({worker[:32]: number} if worker else {})}
            band = DELAYED_BAND if state == "w" else RUNNING_BAND
            scores[number] = DEAD_BAND + number if state == "d" else band + at(i)
        self.redis.hset(self.key("tasks"), mapping={**fields, "soonest": 0})
        self.redis.zadd(self.key("task-index"), scores)


@pytest.fixture
def queue(tmp_path):
    server = RedisServer(tmp_path)
    with contextlib.ExitStack() as stack:
        stack.callback(server.kill)
        yield Queue(server.start(), stack.enter_context(server.client(decode_responses=True)))


def work_off(agent):
    """The ids of the tasks that were ready, in order."""
    ids = []
    while (task := agent.take()).status == "OK":
        ids.append(task.id)
        assert agent.finish(hold=task.hold).status == "OK"
    assert task.status == "BUSY", task
    return ids


def test_what_is_stored_is_as_documented_and_expires_only_without_tasks(queue, agents):
    agent = agents(queue.url)
    agent.add(id="a b", value="hello")
    tasks, index = queue.key("tasks"), queue.key("task-index")
    number = queue.redis.hget(tasks, "i:a b")
    assert queue.redis.hmget(tasks, "#", number, f"v{number}") == ["1", "w 0 0 5 a b\t\t", "hello"]
    assert queue.redis.zscore(index, number) == int(number)

    for _ in range(2):
        task = agent.take()
        assert [queue.redis.pttl(key) for key in (tasks, index)] == [-1, -1]
        agent.finish(hold=task.hold)
        assert all(0 < queue.redis.pttl(key) < 15 * 60000 for key in (tasks, index))
        assert [field[:2] for field in queue.redis.hkeys(tasks) if len(field) > 8] == ["s:"]
        agent.add()
    agent.fail(hold=agent.take(attempts=1).hold)
    assert [queue.redis.pttl(key) for key in (tasks, index)] == [-1, -1]
    agent.mend(discard=True)
    assert all(queue.redis.pttl(key) > 0 for key in (tasks, index))


def test_looking_at_a_queue_that_was_never_written_leaves_nothing_for_long(queue, agents):
    agent = agents(queue.url)
    agent.take(), agent.take(wait=1000, drain=True), agent.count(), agent.tasks(), agent.mend()
    assert queue.redis.keys() == []
    assert agent.take(wait=100).status == "BUSY"
    assert all(0 < queue.redis.pttl(queue.key(kind)) <= 10000 for kind in ("tasks", "task-index"))


def test_senders_and_idle_claims_of_long_ago_are_forgotten(queue, agents):
    agents(queue.url).add()
    tasks, index, past = queue.key("tasks"), queue.key("task-index"), queue.now_ms() - 1
    [recent] = queue.redis.zrangebyscore(index, SENDERS_BAND, "+inf")
    queue.redis.hset(tasks, "s:old", f"1 1 {past}")
    queue.redis.zadd(index, {"s:old": SENDERS_BAND + past, "f" * 32: IDLE_BAND + past})
    agents(queue.url).add()
    assert queue.redis.zmscore(index, ["s:old", "f" * 32]) == [None, None]
    assert [queue.redis.hexists(tasks, sender) for sender in ("s:old", recent)] == [False, True]


def test_a_later_format_is_refused_and_left_alone(queue, agents):
    agent = agents(queue.url)
    agent.add()
    queue.redis.hset(queue.key("tasks"), "#", "2")
    before = queue.redis.hgetall(queue.key("tasks"))
    for refused in agent.add(), agent.take(wait=FOREVER), agent.count(), agent.mend():
        assert (refused.status, "newer holdfast" in refused.error) == ("UNSUPPORTED", True)
    assert queue.redis.hgetall(queue.key("tasks")) == before


def test_a_full_server_refuses_adds_and_can_be_drained(queue, agents):
    agent = agents(queue.url)
    for name in "abc":
        agent.add(id=name)
    agent.add(id="d", delay=1)
    agent.put_back(hold=agent.take().hold)
    queue.redis.config_set("maxmemory", 1)

    for adder in agent, agents(queue.url):
        for refused in adder.add(), adder.add(delay=5), adder.add(queue="new"):
            assert (refused.status, "full" in refused.error) == ("UNAVAILABLE", True)
    task = agent.take(attempts=1)
    assert agent.renew(hold=task.hold).status == agent.fail(hold=task.hold).status == "OK"
    assert agent.mend().count == 1
    assert agent.put_back(hold=agent.take().hold).status == "OK"
    assert work_off(agent) == list("abcd")
    assert agent.take(wait=50).status == agent.take(queue="new", wait=50).status == "BUSY"


def test_a_volatile_policy_evicts_no_task(queue, agents):
    agent = agents(queue.url)
    agent.add(queue="emptied"), agent.add()
    agent.finish(hold=agent.take(queue="emptied").hold)
    work_off(agent)
    agent.add(id="kept")
    queue.redis.config_set("maxmemory-policy", "volatile-lru", "maxmemory", 1)
    wait_until(lambda: not queue.redis.keys("*emptied"), "the eviction")
    assert work_off(agent) == ["kept"]


def test_an_index_that_is_lost_is_built_again(queue, agents):
    agent = agents(queue.url)
    for name in "running", "ready":
        agent.add(id=name)
    agent.add(id="delayed", delay=3600000)
    running = agent.take()
    queue.plant(1500, "d", lambda _: 0)
    queue.redis.delete(queue.key("task-index"))

    assert agent.renew(hold=running.hold).status == agent.add(id="later").status == "OK"
    assert agent.count().counts == [2, 1, 1, 1500]
    queue.redis.delete(queue.key("task-index"))
    assert agent.finish(hold=running.hold).status == "OK"
    assert queue.redis.pttl(queue.key("tasks")) == -1
    assert work_off(agent) == ["ready", "later"]


def test_a_busy_queue_keeps_its_order_when_its_index_is_lost(queue, agents):
    agent = agents(queue.url)
    agent.add(id="running"), agent.add(id="older")
    agent.take()
    queue.redis.delete(queue.key("task-index"))
    agent.add(id="newer")
    assert work_off(agent) == ["older", "newer"]


@pytest.mark.parametrize("between", ["add", "renew"])
def test_a_queue_whose_keys_are_deleted_one_by_one_starts_afresh(queue, agents, between):
    agent = agents(queue.url)
    agent.add()
    task = agent.take()
    queue.redis.delete(queue.key("task-index"))
    assert getattr(agent, between)(hold=task.hold).status == "OK"
    queue.redis.delete(queue.key("tasks"))
    assert agent.add(id="new").status == "OK"
    assert agent.count().counts == [1, 0, 0, 0]


def test_a_rebuild_that_has_missed_a_task_is_repeated(queue, agents):
    """The cursor of a scan means nothing to a server that has restarted or taken over."""
    agent = agents(queue.url)
    agent.add(id="missed")
    tasks, index = queue.key("tasks"), queue.key("task-index")
    senders = {f"s:{i:x}": f"1 1 {queue.now_ms() + 600000}" for i in range(3000)}
    queue.redis.hset(tasks, mapping=senders)
    number, cursor, page = queue.redis.hget(tasks, "i:missed"), 0, {}
    while number not in page:
        cursor, page = queue.redis.hscan(tasks, cursor, count=1)
    queue.redis.delete(index)
    queue.redis.zadd(index, {f"#{cursor}": 8 * 10**15 + 1})
    assert agent.count().counts == [1, 0, 0, 0]
    assert queue.redis.pttl(tasks) == -1


def test_a_field_that_is_not_holdfast_s_does_not_keep_a_rebuild_going(queue, agents):
    agent = agents(queue.url)
    agent.add(id="a")
    queue.redis.hset(queue.key("tasks"), "note", "x")
    queue.redis.delete(queue.key("task-index"))
    assert work_off(agent) == ["a"]


def test_an_index_from_an_older_dump_loses_no_task(queue, agents):
    agent = agents(queue.url)
    agent.add(id="finished"), agent.add(id="old")
    index = queue.key("task-index")
    with queue.server.client() as binary:
        dump = binary.dump(index)
        agent.add(id="new")
        agent.finish(hold=agent.take().hold)
        binary.restore(index, 0, dump, replace=True)
    assert work_off(agent) == ["old", "new"]


@pytest.mark.parametrize("lost", ["everything", "the hash"])
def test_numbers_and_tokens_rise_after_a_queue_is_lost(queue, agents, lost):
    agent = agents(queue.url)
    agent.add(id="a"), agent.add(id="b")
    number, before = queue.redis.hget(queue.key("tasks"), "last"), agent.take()
    queue.redis.flushall() if lost == "everything" else queue.redis.delete(queue.key("tasks"))

    assert agent.add(id="a").status == "OK"
    assert int(queue.redis.hget(queue.key("tasks"), "i:a")) > int(number)
    assert agent.take().token > before.token
    assert agent.finish(hold=before.hold).status == "LOST"
    assert agent.count().counts == [0, 0, 1, 0]


@pytest.mark.parametrize("state", "wrl", ids=["delayed", "running", "last"])
def test_very_many_overdue_tasks_take_short_scripts_and_keep_their_order(queue, agents, state):
    agent, count, past = agents(f"{queue.url}?timeout=60s"), 3000, queue.now_ms() - 1
    agent.add(id="newest")
    queue.plant(count, state, lambda i: past - i)  # the oldest fell due last
    queue.redis.config_resetstat()
    assert agent.take().id == ("newest" if state == "l" else "t0")
    assert queue.calls("evalsha") > count / 500
    assert agent.count().counts == ([0, 0, 1, count] if state == "l" else [count, 0, 1, 0])


def test_takes_that_share_a_batch_wait_for_overdue_tasks_too(queue, agents):
    agents(queue.url).add(id="newest")
    past = queue.now_ms() - 1
    queue.plant(3000, "l", lambda _: past)
    words = "task", "work", "q", "--jobs", 16, "--drain", "--", "printenv", "HOLDFAST_TASK_ID"
    assert Collections(f"{queue.url}?timeout=60s")(*words) == b"newest\n"


@pytest.mark.parametrize(("state", "listed"), [("w", DELAYED), ("r", RUNNING), ("d", DEAD)])
def test_tasks_that_are_due_at_one_time_are_listed_once_each(queue, agents, state, listed):
    agent, future = agents(queue.url), queue.now_ms() + 3600000
    agent.add(id="ready")
    queue.plant(450, state, lambda i: 0 if state == "d" else future + i // 250)
    assert agent.tasks(state=listed).ids == [f"t{i}" for i in range(450)]
    assert agent.tasks(state=READY).ids == ["ready"]


def test_an_add_wakes_one_idle_worker_whose_client_is_listening(queue, agents):
    """The test stands in for the workers, since real ones also look by themselves."""
    producer, now = agents(queue.url), queue.now_ms()
    producer.add(delay=3600000)
    expired, deaf, first, second, third = (digit * 32 for digit in "12345")
    idle = {claim: IDLE_BAND + now + 600000 for claim in (deaf, first, second, third)}
    queue.redis.zadd(queue.key("task-index"), {**idle, expired: IDLE_BAND + now - 1})
    queue.redis.hset(queue.key("tasks"), "idle", now + 600000)
    with queue.redis.pubsub() as listener:
        for claim in expired, first, second, third:
            listener.subscribe(f"holdfast:wake:{claim[:16]}")
            listener.get_message(timeout=30)

        def woken_by(**task):
            assert producer.add(**task).status == "OK"
            queue.redis.publish(f"holdfast:wake:{first[:16]}", "end")
            return [*iter(lambda: listener.get_message(timeout=30)["data"], "end")]

        assert woken_by() == [f"{first} 0"]
        assert woken_by(delay=60000) == []
        assert woken_by(delay=500) == [f"{second} 0"]
    assert queue.idle_claims() == [expired, third]


def test_the_last_finish_wakes_a_worker_that_waits_to_drain(queue, agents):
    worker, drainer = agents(queue.url), agents(queue.url)
    worker.add()
    task = worker.take()
    drainer.send("take", wait=FOREVER, drain=True)
    wait_until(queue.idle_claims, "the worker to be idle")
    assert queue.calls("publish") == 0
    worker.finish(hold=task.hold)
    assert queue.calls("publish") > 0
    assert drainer.receive().status == "NOT_FOUND"


def test_doctor_warns_where_a_crash_would_forget_tasks(queue, agents):
    agent = agents(f"{queue.url}?lease=10s&restart_wait=10s")
    assert agent.diagnose().warnings == []
    agent.add()
    [warning] = agent.diagnose().warnings
    assert "may forget tasks" in warning
