"""A release's waiting pops beside today's."""

import subprocess

import pytest

from harness.idle_pops import IdlePops


@pytest.mark.only("redis")
def test_either_version_s_push_wakes_the_pops_of_both(store, first, second):
    with IdlePops([store.server], store.url(), "q") as pops:
        for version in first, second:
            pops.start_processes(3, program=version.program("holdfast"))
        push = [first.program("holdfast"), "--store", store.url(), "queue", "push", "q", "x"]
        for _ in range(6):
            subprocess.run(push, check=True)
        assert pops.popped() == b"x" * 6
