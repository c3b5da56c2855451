"""Redisson's collections under StringCodec and ByteArrayCodec, byte for byte."""

import random

import pytest

from harness.collection_command import Collections, bytes_of, finish
from interop.redis_peers import url

pytestmark = [pytest.mark.stores("redis"), pytest.mark.not_stores("sentinel")]

TEXTS = [b"plain", b"", 'é 日本 🔒 "\\\t\r\n'.encode(), b"a\0b", b"007"]
BYTES = [*TEXTS, bytes(range(256)), random.Random(1).randbytes(512 * 1024)]


@pytest.fixture(params=["string", "bytes"])
def codec(request):
    return request.param


@pytest.fixture
def elements(codec):
    return TEXTS if codec == "string" else BYTES


@pytest.fixture
def holdfast(store):
    return Collections(url(store, "redisson"))


@pytest.fixture
def java(store, redisson, codec):
    peer = redisson()

    def call(method, *arguments):
        words = [word.hex() if isinstance(word, bytes) else word for word in arguments]
        return peer.call(method, codec, store.namespace, *words)

    return call


def decoded(reply):
    return [bytes.fromhex(word) for word in reply.split("\t")]


def test_a_queue_filled_by_one_side_is_drained_by_the_other(store, java, holdfast, elements):
    name = store.namespace
    for element in elements:
        java("queue.offer", element)
    assert [holdfast("queue", "pop", name) for _ in elements] == elements
    for element in elements:
        holdfast("queue", "push", name, "-", stdin=element)
    assert [bytes.fromhex(java("queue.poll")) for _ in elements] == elements
    assert java("queue.poll") == "null"


def test_a_push_ends_the_other_side_s_wait(store, redisson, holdfast):
    peer, name = redisson(), store.namespace
    peer.send("queue.take", "string", name)
    assert not peer.has_replied(0.2)
    holdfast("queue", "push", name, "a")
    assert peer.receive() == b"a".hex()

    waiter = holdfast.start("queue", "pop", name, "-w", "60s")
    assert not peer.has_replied(0.2) and waiter.poll() is None
    peer.call("queue.offer", "string", name, b"b".hex())
    assert finish(waiter).stdout == b"b"


def test_a_deque_has_the_same_ends(store, java, holdfast):
    name = store.namespace
    for element in b"b", b"a":
        java("deque.offerFirst", element)
    holdfast("queue", "push", name, "--back", "c")
    assert holdfast("queue", "pop", name, "--front") == b"a"
    assert decoded(java("deque.pollLast")) == [b"c"]


def test_a_list_is_shared(store, java, holdfast, elements):
    name = store.namespace
    for element in elements:
        java("list.add", element)
    assert list(map(bytes_of, holdfast.json("list", "range", name))) == elements
    for element in elements:
        holdfast("list", "insert", name, 0, "-", stdin=element)
    assert decoded(java("list.all")) == elements[::-1] + elements


def test_a_set_is_shared(store, java, holdfast, elements):
    name = store.namespace
    for element in elements:
        java("set.add", element)
    assert sorted(map(bytes_of, holdfast.json("set", "members", name))) == sorted(elements)
    for element in elements:
        holdfast("set", "remove", name, "-", stdin=element)
        assert java("set.contains", element) == "false"
        holdfast("set", "add", name, "-", stdin=element)
    assert sorted(decoded(java("set.all"))) == sorted(elements)


def test_a_map_is_shared(store, java, holdfast, elements):
    name, entries = store.namespace, dict(zip(elements, reversed(elements), strict=True))
    for key, value in entries.items():
        java("map.put", key, value)
    listed = holdfast.json("map", "entries", name)
    assert {bytes_of(entry, "key"): bytes_of(entry) for entry in listed} == entries
    for element in elements:
        holdfast("map", "put", name, "é", "-", stdin=element)
        assert decoded(java("map.get", "é".encode())) == [element]


def test_a_counter_is_shared(store, redisson, holdfast):
    peer, name, large = redisson(), store.namespace, 2**62 + 1
    assert peer.call("long.add", "", name, large) == str(large)
    assert int(holdfast("counter", "add", name, 2)) == large + 2
    assert peer.call("long.compareAndSet", "", name, large + 2, -7) == "true"
    holdfast("counter", "compare-and-set", name, -7, -large)
    assert peer.call("long.get", "", name) == str(-large)
