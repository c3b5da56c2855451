"""The round that runs only with `--stores kubernetes`, since its server needs micromamba."""

import pytest

from torture.round import run


@pytest.fixture
def store(request):
    """Only its name, since a round starts servers of its own."""
    return request.param


@pytest.mark.only("kubernetes")
def test_a_short_round_violates_nothing(store, tmp_path):
    result = run(store, 1, 15, tmp_path)
    assert not result.violations, f"scripts/torture --seed 1 --seconds 15 {store}\n{result.report}"
    assert result.grants > 100 and result.jobs > 0 and result.losses > 0
    assert {"kill", "pause", "clock-ahead", "clock-behind", "annotate"} <= set(result.faults)
