import pytest

from harness import c_tests


@pytest.mark.parametrize("name", c_tests.names("fork_lookups"))
def test_lookups(name):
    c_tests.run("fork_lookups", name)
