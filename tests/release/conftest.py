"""A test that takes `old` runs for each release. One that takes `first` and `second` runs for each
release and today's version, in both orders."""

import contextlib
import functools

import pytest

from cli.conftest import shell  # noqa: F401 (a fixture)
from harness.stores import all_stores
from release.versions import TODAY, releases
from sql.conftest import empty  # noqa: F401 (a fixture)

STORES = all_stores()


def pytest_generate_tests(metafunc):
    if "old" in metafunc.fixturenames:
        metafunc.parametrize("old", releases(), ids=lambda version: version.name)
    if "first" in metafunc.fixturenames:
        pairs = [pair for old in releases() for pair in ((old, TODAY), (TODAY, old))]
        ids = [f"{first.name}-then-{second.name}" for first, second in pairs]
        metafunc.parametrize(("first", "second"), pairs, ids=ids)


def pytest_collection_modifyitems(items):
    def is_possible(params):
        if "store" in params and not STORES[params["store"]].released:
            return False
        return "layout" not in params or params["layout"].suits(STORES[params["store"]])

    ours = [item for item in items if item.path.parent.name == "release"]
    impossible = {item for item in ours if not is_possible(item.callspec.params)}
    items[:] = [item for item in items if item not in impossible]


@pytest.fixture(scope="session")
def upgrade(tmp_path_factory):
    """upgrade(release) is its programs on today's library."""
    return functools.cache(lambda old: old.on_todays_library(tmp_path_factory.mktemp(old.name)))


@pytest.fixture
def upgraded(old, upgrade):
    return upgrade(old)


@pytest.fixture
def unused(store, request):
    """The store with no tables yet, so that they are those of the version that comes first."""
    return request.getfixturevalue("empty") if store.family == "sql" else store


@pytest.fixture
def clients():
    """clients(version, url) starts that version's Agent, which is closed when the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda version, url: stack.enter_context(contextlib.closing(version.agent(url)))
