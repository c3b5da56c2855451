"""compat=redisson-fair's queue, with Redisson's part imitated. tests/interop has Redisson."""

import subprocess
import time
import uuid

import pytest

from harness import HOLDFAST
from harness.agent import FOREVER, queue_behind
from harness.process import PATIENCE, wait_until

pytestmark = pytest.mark.only("redis")

JAVA = f"{uuid.uuid4()}:1"


class Keys:
    def __init__(self, store, client):
        self.client, key = client, f"{store.namespace}:n"
        self.order = f"redisson_lock_queue:{{{key}}}"
        self.deadlines = f"redisson_lock_timeout:{{{key}}}"
        self.ours = f"redisson_lock_queue_holdfast:{{{key}}}"
        self._pattern = f"redisson_lock_*{{{key}}}"

    def add_java(self, lead_ms):
        self.client.zadd(self.deadlines, {JAVA: int(time.time() * 1000) + lead_ms})
        self.client.rpush(self.order, JAVA)

    def add_ours(self, entry):
        expires = int(time.time() * 1000) + 600_000
        self.client.hset(self.ours, entry, f"{expires} 1 1 host ")
        self.client.zadd(self.deadlines, {entry: expires})
        self.client.rpush(self.order, entry)

    def entries(self):
        return self.client.lrange(self.order, 0, -1)

    def lead_ms(self, entry):
        return self.client.zscore(self.deadlines, entry) - time.time() * 1000

    def left(self):
        return self.client.keys(self._pattern)


@pytest.fixture
def keys(store):
    with store.server.client(decode_responses=True) as client:
        yield Keys(store, client)


@pytest.fixture
def fair(store, agents):
    return lambda **params: agents(store.url(compat="redisson-fair", **params))


def test_a_try_and_a_wait_that_ends_leave_nothing(store, keys, fair):
    fair().hold("n")
    other = fair()
    assert other.lock(name="n").status == "BUSY"
    assert keys.left() == []
    assert other.lock(name="n", wait=50).status == "BUSY"
    wait_until(lambda: not keys.left(), "the waiter to leave", 4)  # sooner than it would expire
    keyed = [HOLDFAST, "--store", store.url(compat="redisson-fair"), "acquire", "n", "--id", "a"]
    assert (
        subprocess.run([*keyed, "--lease", "1m", "-w", "50ms"], timeout=PATIENCE).returncode == 75
    )
    assert keys.left() == []


def test_a_free_lock_is_kept_for_the_head_until_its_deadline(keys, fair):
    agent = fair()
    keys.add_java(600_000)
    assert agent.lock(name="n").status == "BUSY"
    assert [(claim.id, claim.held) for claim in agent.claims("n")] == [(JAVA, False)]
    keys.client.zadd(keys.deadlines, {JAVA: 1})
    assert agent.lock(name="n").status == "OK"
    assert keys.left() == []


def test_waiters_that_redisson_dropped_return_to_the_front_in_order(keys, fair):
    holder = fair()
    holder.hold("n")
    queue_behind(holder, "n", [fair(), fair()])
    ours = keys.entries()
    keys.add_java(600_000)
    keys.client.pipeline().ltrim(keys.order, 2, -1).zrem(keys.deadlines, *ours).execute()
    wait_until(lambda: len(keys.entries()) == 3, "the waiters to return")
    assert keys.entries() == [*ours, JAVA]
    assert keys.client.pttl(keys.order) == keys.client.pttl(keys.deadlines) == -1


@pytest.mark.parametrize(
    ("lead_ms", "padding_ms"),
    [(100_000, 100_000), (250_000, 300_000), (890_000, 300_000), (2_000_000, 2_000_000)],
)
def test_a_deadline_allows_for_redisson_s_waiters_only_while_they_are_ahead(
    keys, fair, lead_ms, padding_ms
):
    fair().hold("n", lease=660_000)
    keys.add_java(lead_ms)
    fair().send("lock", name="n", wait=FOREVER)
    [entry] = wait_until(lambda: keys.entries()[1:], "the waiter to queue")
    assert padding_ms - 30_000 < keys.lead_ms(entry) <= padding_ms + 5000
    keys.client.pipeline().lpop(keys.order).zrem(keys.deadlines, JAVA).execute()
    wait_until(lambda: keys.lead_ms(entry) <= 5000, "the padding to go")


def test_a_waiter_in_the_midst_of_holdfast_s_renews_only_itself(keys, fair):
    """Otherwise a crowd costs the server the square of its size. Tidying shows who went through."""
    fair().hold("n", lease=660_000)
    keys.add_java(600_000)
    keys.add_ours("holdfast:aa")
    fair().send("lock", name="n", wait=FOREVER)
    [entry] = wait_until(lambda: keys.entries()[2:], "the waiter to queue")
    keys.client.hset(keys.ours, "holdfast:dead", "1 1 1 host ")
    first = keys.client.zscore(keys.deadlines, entry)
    wait_until(lambda: keys.client.zscore(keys.deadlines, entry) > first, "a renewal")
    assert keys.lead_ms(entry) > 270_000
    keys.client.pipeline().lpop(keys.order).zrem(keys.deadlines, JAVA).execute()
    wait_until(lambda: keys.lead_ms(entry) <= 5000, "the padding to go")
    assert keys.client.hexists(keys.ours, "holdfast:dead")

    keys.client.hset(keys.ours, "holdfast:aa", "1 1 1 host ")
    wait_until(lambda: keys.client.hkeys(keys.ours) == [entry], "the first live waiter to tidy")


def test_a_client_behind_its_own_stray_claim_does_not_wake_itself(store, keys, fair):
    """It would ask again at once, and so spin until that claim had expired."""
    agent = fair()
    held = agent.hold("n")
    client = agent.claims("n")[0].id[:16]
    agent.unlock(hold=held.hold)
    keys.add_ours(f"holdfast:{client}{'f' * 16}")
    channel = f"redisson_lock__channel:{{{store.namespace}:n}}:holdfast:{client}"
    with keys.client.pubsub() as listener:
        listener.subscribe(channel)
        assert listener.get_message(timeout=PATIENCE)["type"] == "subscribe"
        assert agent.lock(name="n").status == "BUSY"
        keys.client.publish(channel, "end")
        assert listener.get_message(timeout=PATIENCE)["data"] == "end"


def test_a_dead_waiter_is_passed_over_and_its_queue_would_expire(keys, fair):
    holder, dead, last = fair(), fair(lease="2s"), fair()
    held = holder.hold("n")
    queue_behind(holder, "n", [dead, last])
    assert keys.client.pttl(keys.order) > 0 and keys.client.pttl(keys.deadlines) > 0
    dead.kill()
    assert holder.unlock(hold=held.hold).status == "OK"
    assert last.receive().status == "OK"
    assert keys.left() == []


def test_a_plain_release_does_not_mind_what_has_the_queue_s_name(store, keys, agents):
    keys.client.set(keys.order, "data")
    agent = agents(store.url(compat="redisson"))
    assert agent.unlock(hold=agent.hold("n").hold).status == "OK"
    assert store.residue() == []
