from xml.etree import ElementTree

import pytest

from torture.aimed import play
from torture.broken import BREAKAGES, Workshop

each_breakage = pytest.mark.parametrize("breakage", BREAKAGES.values(), ids=BREAKAGES)


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    return Workshop(tmp_path_factory.mktemp("workshop"))


@each_breakage
@pytest.mark.xdist_group("workshop")
def test_a_broken_build_is_caught(breakage, workshop, tmp_path):
    result = play(breakage.scene, tmp_path / "history", workshop.build(breakage))
    assert breakage.violation in [violation.summary for violation in result.violations]
    assert breakage.violation in result.report
    ElementTree.parse(tmp_path / "history" / "violation-1.svg")


@each_breakage
def test_the_sound_build_passes_the_same_scene(breakage, tmp_path):
    result = play(breakage.scene, tmp_path)
    assert result.grants > 0
    assert not result.violations, result.report
