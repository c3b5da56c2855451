"""The C tests of this folder, on every store that has collections."""

import pytest

from harness import c_tests

NAMES = [name for name in c_tests.names("collections") if not name.startswith("beside_locks_")]
ON_SQL = [name for name in NAMES if name.startswith("on_sql_")]


@pytest.mark.stores("redis", "sql")
@pytest.mark.parametrize("name", [name for name in NAMES if name not in ON_SQL])
def test_api(store, name):
    c_tests.run("collections", name, TEST_STORE=store.url())


@pytest.mark.stores("sql")
@pytest.mark.parametrize("name", ON_SQL)
def test_api_on_sql(store, name):
    c_tests.run("collections", name, TEST_STORE=store.url())
