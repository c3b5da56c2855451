"""The manual's programs."""

import re

import pytest

from harness import ROOT
from python.probes import on_one_store

PAGES = "README.md", "README.zh-CN.md", "docs/python.md"
PROGRAMS = {
    f"{page}-{number}": text
    for page in PAGES
    for number, text in enumerate(
        re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    )
}


@on_one_store
@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_in_the_manual_runs(store, scripts, monkeypatch, program):
    monkeypatch.setenv("HOLDFAST_STORE", store.url())
    assert scripts(store.url(), PROGRAMS[program]).finish()
