"""The C tests of this folder, on every store that has collections."""

import pytest

from harness import c_tests


@pytest.mark.stores("redis", "sql")
@pytest.mark.parametrize("name", c_tests.names("collections"))
def test_api(store, name):
    c_tests.run("collections", name, TEST_STORE=store.url())
