import contextlib

import pytest

from harness.program import Program


@pytest.fixture
def tree(store):
    """A kazoo client, to see and change the nodes behind holdfast's back."""
    with store.server.client() as client:
        yield client


@pytest.fixture
def programs():
    with contextlib.ExitStack() as stack:
        yield lambda *command: stack.enter_context(contextlib.closing(Program(*command)))
