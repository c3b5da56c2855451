"""One adapter for each store or deployment. Every Store here that has a name gets every test."""

import importlib
import pkgutil
from urllib.parse import quote, urlencode

from harness.proxy import Proxy

# What a store may lack. conformance/test_lacks.py holds each store to what it declares.
FEATURES = {
    "shared": "shared holds, limits, permits and downgrades",
    "queue": "waiters that the store shows, and serves in order",
    "records": "records, and so once-per, latches, histories and the notes of breaks",
    "sweeping": "removing what a dead holder left, even if nobody uses the name again",
    "tasks": "task queues",
}


class Store:
    name = None  # as in a test's id
    family = None  # "redis", "sql" or "zookeeper"
    on_request = False  # runs only when --stores names it
    one_worker = True  # or else its tests are spread, and each worker starts one of its own
    variant_of = None  # the name of a store whose own tests it also runs
    lacks = frozenset()  # of FEATURES; a test that needs one of them is left out
    released = True  # whether a release has it, so that tests/release can run on it

    def __init__(self, folder):
        self.folder = folder
        self.namespace = "holdfast"  # each test gets its own

    def start(self):
        """Brings up whatever is not running, and waits until it can grant locks."""
        raise NotImplementedError

    def stop(self):
        """Takes it down, so that every request fails until start(). Its data may be lost."""
        raise NotImplementedError

    def wipe(self):
        """Makes it forget everything, token counters too, as a store that came back empty."""
        raise NotImplementedError

    def residue(self):
        """What it keeps for single names in this namespace: keys, rows or nodes."""
        raise NotImplementedError

    def base_url(self, port=None):
        """Its URL, on another port if one is given. It may have parameters."""
        raise NotImplementedError

    def url(self, port=None, **params):
        base = self.base_url(port)
        query = urlencode({"namespace": self.namespace, **params}, quote_via=quote)
        return f"{base}{'&' if '?' in base else '?'}{query}"

    def link(self):
        """A way to it that can be cut. The default suits one server on `self.port`."""
        return Link(self)


class Link(Proxy):
    """Every link has url(), cut(), heal() and close(); one over TCP has all of Proxy."""

    cuts_everyone = False  # true where only the store itself can be stalled

    def __init__(self, store):
        super().__init__(store.port)
        self.store = store

    def url(self, **params):
        return self.store.url(port=self.port, **params)


def all_stores():
    found = {}
    for module in pkgutil.iter_modules(__path__):
        for value in vars(importlib.import_module(f"{__name__}.{module.name}")).values():
            if isinstance(value, type) and issubclass(value, Store) and value.name:
                found[value.name] = value
    return found
