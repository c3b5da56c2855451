import contextlib
import copy
import secrets

import pytest

from harness.agent import Agent


class RowAgent(Agent):
    program = "row_agent"


@pytest.fixture
def row_agents():
    """As `agents`, for the calls in row_agent.c."""
    with contextlib.ExitStack() as stack:
        yield lambda url: stack.enter_context(contextlib.closing(RowAgent(url)))


@pytest.fixture
def empty(store, tmp_path):
    """The store, with a database of its own that has no tables yet."""
    made = copy.copy(store)
    if store.dialect == "sqlite":
        made.path = tmp_path / "empty.db"
    else:
        made.database = f"d{secrets.token_hex(6)}"
        store.ask(f"CREATE DATABASE {made.database}")
    return made
