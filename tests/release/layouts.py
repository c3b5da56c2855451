"""The ways in which a store can keep a lock, and what each can do."""

from typing import NamedTuple

import pytest

EXCLUSIVE, SHARED, TWO_SEATS = {}, {"shared": True}, {"limit": 2}


class Layout(NamedTuple):
    compat: str | None
    family: str | None
    modes: list

    def suits(self, store):
        return self.family in (None, store.family)

    def url(self, store, **params):
        return store.url(**params, **({"compat": self.compat} if self.compat else {}))


LAYOUTS = [
    Layout(None, None, [EXCLUSIVE, SHARED, TWO_SEATS]),
    Layout("redisson", "redis", [EXCLUSIVE]),
    Layout("redisson-fenced", "redis", [EXCLUSIVE]),
    Layout("redisson-rw", "redis", [EXCLUSIVE, SHARED]),
    Layout("spring", "redis", [EXCLUSIVE]),
    Layout("setnx", "redis", [EXCLUSIVE]),
    Layout("curator", "zookeeper", [EXCLUSIVE]),
    Layout("curator-rw", "zookeeper", [EXCLUSIVE, SHARED]),
]

NAME = "/lock"  # legal in every layout: Curator's names are paths

each_layout = pytest.mark.parametrize("layout", LAYOUTS, ids=lambda one: one.compat or "native")
