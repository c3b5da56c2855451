import contextlib
import secrets

import pytest

from cli.conftest import shell  # noqa: F401 (a fixture)
from kubernetes.gateway import Gateway


@pytest.fixture
def gateway(store, link):
    """Sees the requests that go through `link`, and can answer in the server's place."""
    with contextlib.closing(Gateway(store.plain_port)) as made:
        link.lead_to(made.port)
        yield made


@pytest.fixture
def name(store):
    """A legal name of its own. The test's URLs then have the default namespace=, where that name is
    also the Lease's."""
    store.namespace = "holdfast"
    return f"lock-{secrets.token_hex(4)}"
