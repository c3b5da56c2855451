"""Keeps the latest figures of each row, and writes them into the docs."""

import dataclasses
import json
import re
import sys

from harness import ROOT
from runner import chart
from runner.lines import Line, table

RESULTS = ROOT / "build" / "bench"
PAGE = ROOT / "docs" / "performance.md"
_TABLE = re.compile(r"(?<=<!-- table -->\n).*(?=<!-- end of table -->)", re.DOTALL)


def save(row, lines):
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{row}.json").write_text(json.dumps([dataclasses.asdict(x) for x in lines]))


def publish(rows):
    paths = [RESULTS / f"{row}.json" for row in rows]
    if missing := [path.stem for path in paths if not path.exists()]:
        sys.exit(f"some rows have no figures yet: run scripts/bench {' '.join(missing)}")
    lines = [Line(**fields) for path in paths for fields in json.loads(path.read_text())]
    PAGE.write_text(_TABLE.sub(lambda _: f"\n{table(lines)}\n", PAGE.read_text()))
    PAGE.with_suffix(".svg").write_text(chart.draw(lines))
