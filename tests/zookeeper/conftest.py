import pytest


@pytest.fixture
def tree(store):
    """A kazoo client, to see and change the nodes behind holdfast's back."""
    with store.server.client() as client:
        yield client
