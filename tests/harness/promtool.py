"""Prometheus's own checker."""

import subprocess

from harness import ROOT
from harness.process import program


def promtool(*words, input=None):
    """Runs it, and fails the test unless it is content."""
    path = program("promtool", ROOT / "build/prometheus/usr/bin")
    done = subprocess.run([path, *words], input=input, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
