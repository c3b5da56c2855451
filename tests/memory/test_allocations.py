"""The C tests of this folder, on every store."""

import pytest

from harness import c_tests


@pytest.mark.parametrize("name", c_tests.names("allocations"))
def test_allocations(store, name):
    c_tests.run("allocations", name, TEST_STORE=store.url())
