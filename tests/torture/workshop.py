"""Builds the library and the command with some of their source changed."""

import fcntl
import shutil
import subprocess
from typing import NamedTuple

from harness import ROOT

FOLDER = ROOT / "build" / "workshop"
PARTS = "cli", "cmake", "completions", "examples", "include", "man", "src"


class Edit(NamedTuple):
    file: str
    sound: str
    broken: str


def edited(edits):
    """The text of each file that they change."""
    texts = {}
    for edit in edits:
        text = texts.get(edit.file) or (ROOT / edit.file).read_text()
        count = text.count(edit.sound)
        assert count == 1, f"{edit.file} has {edit.sound!r} {count} times; mend broken.py"
        texts[edit.file] = text.replace(edit.sound, edit.broken)
    return texts


def _files(root):
    paths = [
        root / "CMakeLists.txt",
        *(path for part in PARTS for path in root.glob(f"{part}/**/*")),
    ]
    return {str(path.relative_to(root)): path.read_text() for path in paths if path.is_file()}


def _copy_source(source, edits):
    """Touches only the files that differ, so that the next build compiles only those."""
    wanted, present = {**_files(ROOT), **edited(edits)}, _files(source)
    for file in present.keys() - wanted.keys():
        (source / file).unlink()
    for file, text in wanted.items() - present.items():
        (source / file).parent.mkdir(parents=True, exist_ok=True)
        (source / file).write_text(text)


def _cmake(*arguments):
    done = subprocess.run(["cmake", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def build(edits, prefix):
    """Makes bin/ and lib/ in `prefix`. All callers take turns at one unoptimised build."""
    source, binary = FOLDER / "source", FOLDER / "build"
    FOLDER.mkdir(parents=True, exist_ok=True)
    with open(FOLDER / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _copy_source(source, edits)
        if not (binary / "build.ninja").exists():
            _cmake("-S", source, "-B", binary, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None")
        _cmake("--build", binary)
        for part in "bin", "lib":
            shutil.copytree(binary / part, prefix / part, symlinks=True)
    return prefix
