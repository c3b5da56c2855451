"""The programs and sessions in the manual."""

import re

import pytest

from harness import ROOT


def blocks(language, pages):
    """A test parameter for each of the pages' code blocks in that language."""
    return [
        pytest.param(text, id=f"{page}-{number}")
        for page in pages
        for number, text in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
        )
    ]
