import pytest

from harness.follower import following


@pytest.fixture
def followers():
    """followers(url) starts a Follower."""
    with following() as start:
        yield start
