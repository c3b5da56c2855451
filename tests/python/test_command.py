"""The script through which a wheel starts the command."""

import subprocess
import sys

from harness import HOLDFAST, ROOT


def version(*path):
    line = [sys.executable, "-S", ROOT / "bindings/python/command.py", "--version"]
    environment = {"PYTHONPATH": ":".join(map(str, path))}
    return subprocess.run(line, env=environment, capture_output=True, text=True)


def test_the_command_is_found_behind_sources_of_the_same_name(tmp_path):
    """An editable install puts them first, and so may the PYTHONPATH that is meant for a job."""
    (tmp_path / "holdfast").mkdir()
    (tmp_path / "holdfast/bin").symlink_to(HOLDFAST.parent)
    assert version(ROOT / "bindings/python", tmp_path).stdout.startswith("holdfast ")


def test_a_missing_command_is_explained():
    result = version(ROOT / "bindings/python")
    assert result.returncode == 127 and "is not installed" in result.stderr
