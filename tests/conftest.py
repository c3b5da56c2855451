import collections
import contextlib
import os
import random
import secrets
import shutil
import signal
import tempfile
import zlib
from pathlib import Path

import pytest

from harness.agent import Agent
from harness.stores import FEATURES, all_stores

STORES = all_stores()
APIS = "blocking", "events", "mixed"


def pytest_addoption(parser):
    parser.addoption("--stores", help="only these stores or families, separated by commas")
    parser.addoption("--also", default="", help="these stores too, of those that must be named")
    parser.addoption(
        "--sample",
        metavar="SEED",
        help="run each test on only one of its stores, which this word picks",
    )
    parser.addoption(
        "--apis",
        choices=["spread", "others", "all", *APIS],
        default="spread",
        help="which APIs a conformance test goes through on each store: one, in a fixed spread "
        "(the default); the other two, leaving out the tests that have no API to choose; "
        "all three; or the one named",
    )


def pytest_configure():
    """nohup and a shell's & make a process ignore these, and its children would ignore them too."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def _among(store, names):
    return not {store.name, store.family, store.variant_of}.isdisjoint(names)


def _group(store, suffix=""):
    return [pytest.mark.xdist_group(store.name + suffix)] if store.one_worker else []


def pytest_generate_tests(metafunc):
    """A test that uses `store` runs on each one. A store's tests share a worker and a server."""
    if "store" not in metafunc.fixturenames:
        return
    stores = STORES.values()
    for mark in metafunc.definition.iter_markers("stores"):
        stores = [store for store in stores if _among(store, mark.args)]
    for mark in metafunc.definition.iter_markers("not_stores"):
        stores = [store for store in stores if not _among(store, mark.args)]
    for mark in metafunc.definition.iter_markers("only"):
        stores = [store for store in stores if {store.name, store.variant_of} & {*mark.args}]
    assert stores, f"{metafunc.definition.nodeid} names no store that exists"
    options = metafunc.config.option
    requested = [*(options.stores or "").split(","), *options.also.split(",")]
    stores = [store for store in stores if not store.on_request or store.name in requested]
    if "api" not in metafunc.fixturenames:
        params = [pytest.param(s.name, marks=_group(s)) for s in stores]
        metafunc.parametrize("store", params, indirect=True)
        return
    # With several APIs a store has too many tests for one worker.
    apart = metafunc.config.getoption("apis") in ("others", "all")
    params = [
        pytest.param(s.name, api, marks=_group(s, api * apart)) for s in stores for api in APIS
    ]
    metafunc.parametrize(("store", "api"), params, indirect=True)


def _params_of(item):
    return item.callspec.params if hasattr(item, "callspec") else {}


def _has_chosen_api(item, choice):
    """The spread moves on by one API from store to store, so that a test meets each of them."""
    params = _params_of(item)
    if "api" not in params:
        return choice != "others"
    if choice in ("all", params["api"]):
        return True
    case = [item.originalname, *(v for k, v in params.items() if k not in ("store", "api"))]
    usual = [name for name, store in STORES.items() if not store.on_request]
    place = [*usual, *STORES].index(params["store"])
    in_spread = params["api"] == APIS[(zlib.crc32(repr(case).encode()) + place) % len(APIS)]
    return choice == ("spread" if in_spread else "others")


def _lacks_store(item):
    """Of a test that is only for stores which were not asked for."""
    params = _params_of(item)
    return "store" in params and params["store"] not in STORES


def _lacks_feature(item):
    """A test says what it needs with a mark, or in C with TEST_NEEDING()."""
    params = _params_of(item)
    needs = {feature for mark in item.iter_markers("needs") for feature in mark.args}
    needs.update(*(getattr(value, "needs", ()) for value in params.values()))
    assert needs <= FEATURES.keys(), f"{item.nodeid} needs a feature that does not exist"
    return "store" in params and not needs.isdisjoint(STORES[params["store"]].lacks)


def _sample(items, seed):
    def test_of(item):
        return item.path.name, item.originalname

    stores = collections.defaultdict(set)
    for item in items:
        stores[test_of(item)].add(_params_of(item).get("store", ""))
    chosen = {
        test: random.Random(f"{seed}{test}").choice(sorted(names)) for test, names in stores.items()
    }
    return [item for item in items if _params_of(item).get("store", "") == chosen[test_of(item)]]


def pytest_collection_modifyitems(config, items):
    items[:] = [item for item in items if not _lacks_store(item) and not _lacks_feature(item)]
    items[:] = [item for item in items if _has_chosen_api(item, config.getoption("apis"))]
    chosen = config.getoption("stores")
    if chosen:
        items[:] = [
            item
            for item in items
            if (name := _params_of(item).get("store")) and _among(STORES[name], chosen.split(","))
        ]
    if seed := config.getoption("sample"):
        items[:] = _sample(items, seed)


@pytest.fixture(scope="session")
def deployments():
    """Gives a store by name, started. Its folder is one that a server's own user can reach."""
    root = Path(tempfile.mkdtemp(prefix="holdfast-"))
    root.chmod(0o755)
    made = {}
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, root, ignore_errors=True)

        def get(name):
            if name not in made:
                (root / name).mkdir(exist_ok=True)
                made[name] = STORES[name](root / name)
                stack.callback(made[name].stop)
            made[name].start()
            made[name].namespace = f"t{secrets.token_hex(6)}"
            return made[name]

        yield get


@pytest.fixture
def store(request, deployments, monkeypatch):
    monkeypatch.setenv("TEST_LACKS", " ".join(STORES[request.param].lacks))
    return deployments(request.param)


@pytest.fixture
def api(request, monkeypatch):
    """Sends the locks of agents and C tests through one API: see support/either_api.h."""
    monkeypatch.setenv("TEST_API", request.param)
    return request.param


@pytest.fixture
def link(store):
    with contextlib.closing(store.link()) as made:
        yield made


@pytest.fixture
def agents():
    """agents(url) starts an Agent, which is closed and checked when the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda url, **options: stack.enter_context(contextlib.closing(Agent(url, **options)))


@pytest.fixture(autouse=True)
def _no_user_settings(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("HOLDFAST_", "PG", "TEST_API")) and name != "HOLDFAST_BUILD":
            monkeypatch.delenv(name)
    monkeypatch.setenv("LSAN_OPTIONS", "print_suppressions=0")  # of its own built-in ones
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
