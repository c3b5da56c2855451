import contextlib
import secrets
import shutil
import signal

import pytest

from harness.agent import Agent
from harness.process import PATIENCE
from harness.stores.sql_pair import PAIRS
from sql.bank import Bank, Teller
from sql.worker import Worker


class RowAgent(Agent):
    program = "row_agent"

    def shut_down(self):
        self.process.send_signal(signal.SIGUSR2)


class Crowd(Agent):
    program = "crowd_agent"

    def outcomes(self, count, **limit):
        """The next events' statuses, by name."""
        return {event.name: event.status for event in self.collect(count=count, **limit).events}

    def hold_all(self, names, **options):
        assert self.start(names=names, wait=PATIENCE * 1000, **options).status == "OK"
        assert self.outcomes(len(names)) == dict.fromkeys(names, "OK")

    def unlock_all(self):
        assert set(self.outcomes(self.leave().count).values()) == {"OK"}


@pytest.fixture
def row_agents():
    """As `agents`, for the calls in row_agent.c."""
    with contextlib.ExitStack() as stack:
        yield lambda url: stack.enter_context(contextlib.closing(RowAgent(url)))


@pytest.fixture
def tellers(store):
    """As `agents`, for the calls in teller_agent.c. Each has a connection of its own."""
    with contextlib.ExitStack() as stack:

        def make(url=None, **more):
            url = url or store.url()
            teller = stack.enter_context(contextlib.closing(Teller(url)))
            teller.log_in(store, url, **more)
            return teller

        yield make


@pytest.fixture
def teller(tellers):
    return tellers()


@pytest.fixture
def bank(store):
    return Bank(store)


@pytest.fixture
def workers(store):
    """As `tellers`, for the calls in task_agent.c."""
    with contextlib.ExitStack() as stack:

        def make(url=None, connected_to=None):
            url = url or store.url()
            worker = stack.enter_context(contextlib.closing(Worker(url)))
            worker.log_in(store, connected_to or url)
            return worker

        yield make


@pytest.fixture
def crowds():
    """As `agents`, for the calls in crowd_agent.c."""
    with contextlib.ExitStack() as stack:
        yield lambda url: stack.enter_context(contextlib.closing(Crowd(url)))


@pytest.fixture
def empty(store, tmp_path):
    """The store, with a database of its own that has no tables yet."""
    return store.with_new_database(tmp_path)


@pytest.fixture
def servers(store):
    """servers(...) makes another store of the same kind, not yet started, for this test alone."""
    with contextlib.ExitStack() as stack:

        def make(*arguments):
            folder = store.folder.parent / secrets.token_hex(4)
            made = type(store)(folder, *arguments)
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            stack.callback(made.stop)
            return made

        yield make


@pytest.fixture(scope="session")
def _pairs(deployments):
    made = {}
    yield made
    for pair in made.values():
        pair.stop()


@pytest.fixture
def pair(store, _pairs):
    """A primary of the store's kind, and its synchronous replica. Tests share them."""
    if store.name not in _pairs:
        _pairs[store.name] = PAIRS[store.name](store.folder.with_name(f"{store.name}-pair"))
    made = _pairs[store.name]
    made.start()
    made.namespace = made.primary.namespace = made.replica.namespace = store.namespace
    return made


@pytest.fixture
def configure(store):
    """configure(NAME=VALUE, ...) changes the server's settings until the test ends."""

    def apply(name, value):
        if store.dialect == "mysql":
            store.ask(f"SET GLOBAL {name} = {value!r}")
        else:
            store.server.set(name, value)

    def current(name):
        ask = "SELECT @@global." if store.dialect == "mysql" else "SHOW "
        return store.ask(ask + name)[0][0]

    with contextlib.ExitStack() as stack:

        def change(**settings):
            for name, value in settings.items():
                stack.callback(apply, name, current(name))
                apply(name, value)

        yield change
