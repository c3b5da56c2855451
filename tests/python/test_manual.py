"""The manual's programs."""

import pytest

from harness.manual import blocks
from python.probes import on_one_store

PAGES = "README.md", "README.zh-CN.md", "docs/python.md"


@on_one_store
@pytest.mark.parametrize("program", blocks("python", PAGES))
def test_a_program_in_the_manual_runs(store, scripts, monkeypatch, program):
    monkeypatch.setenv("HOLDFAST_STORE", store.url())
    assert scripts(store.url(), program).finish()
