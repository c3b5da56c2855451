"""The C tests of this folder."""

import pytest

from harness import c_tests


@pytest.mark.parametrize("name", c_tests.names("unit"))
def test_unit(name):
    c_tests.run("unit", name)
