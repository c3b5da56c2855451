import contextlib
import subprocess
import sys
import textwrap

import pytest

from harness import BUILD
from harness.process import PATIENCE

sys.path.insert(0, str(BUILD / "python"))

import holdfast  # noqa: E402


@pytest.fixture
def clients():
    """clients(url) opens a client, which is closed when the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda url, **options: stack.enter_context(holdfast.Client(url, **options))


@pytest.fixture
def client(store, clients):
    return clients(store.url())


@pytest.fixture
def rival(store, clients):
    return clients(store.url())


class Script(subprocess.Popen):
    def line(self):
        return self.stdout.readline().rstrip("\n")

    def finish(self):
        """Gives the rest of its output, once it has succeeded."""
        self.stdin.close()
        output = self.stdout.read()
        assert self.wait(PATIENCE) == 0, output
        return output


@pytest.fixture
def scripts(tmp_path, monkeypatch):
    """scripts(url, text) starts a Python program in which `client` is open."""
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))
    started = []

    def start(url, text):
        path = tmp_path / f"script{len(started)}.py"
        opening = f"import os, sys, time, holdfast\nclient = holdfast.Client({url!r})\n"
        path.write_text(opening + textwrap.dedent(text))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        started.append(Script([sys.executable, "-u", path], cwd=tmp_path, text=True, **pipes))
        return started[-1]

    yield start
    for script in started:
        with script:
            script.kill()
