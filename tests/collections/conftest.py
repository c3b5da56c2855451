import pytest

from harness.collection_command import Collections


@pytest.fixture
def holdfast(store):
    return Collections(store.url())
