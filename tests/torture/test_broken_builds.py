from xml.etree import ElementTree

import pytest

from torture import workshop
from torture.aimed.stage import play
from torture.broken import BREAKAGES

each_breakage = pytest.mark.parametrize("breakage", BREAKAGES.values(), ids=BREAKAGES)


@each_breakage
def test_a_breakage_applies_to_the_source(breakage):
    assert workshop.edited(breakage.edits)


@each_breakage
def test_a_broken_build_is_caught(breakage, tmp_path):
    build = workshop.build(breakage.edits, tmp_path)
    result = play(breakage.scene, breakage.store, tmp_path / "history", build)
    assert breakage.violation in [violation.summary for violation in result.violations]
    assert breakage.violation in result.report
    ElementTree.parse(tmp_path / "history" / "violation-1.svg")


@each_breakage
def test_the_sound_build_passes_the_same_scene(breakage, tmp_path):
    result = play(breakage.scene, breakage.store, tmp_path)
    assert result.grants + result.tasks.deliveries > 0
    assert not result.violations, result.report
