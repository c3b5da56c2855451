"""The C tests of this folder, on every store."""

import pytest

from harness import c_tests


@pytest.mark.parametrize("name", c_tests.names("conformance"))
def test_api(store, name):
    c_tests.run("conformance", name, TEST_STORE=store.url(), TEST_FAMILY=store.family)
