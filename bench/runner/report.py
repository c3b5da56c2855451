"""Keeps the latest figures of each row, and writes them into the docs."""

import dataclasses
import json
import re
import sys
from collections import Counter
from collections.abc import Iterable

from harness import ROOT
from runner import chart, summary, updates
from runner.lines import Line

RESULTS = ROOT / "build" / "bench" / "rows"
PAGE = ROOT / "docs" / "performance.md"


def save(row: str, lines: list[Line], run: int, stolen: float) -> None:
    """`run` tells this run from others. `stolen` is the hypervisor's share of the CPU time."""
    RESULTS.mkdir(parents=True, exist_ok=True)
    saved = {"run": run, "stolen": stolen, "lines": [dataclasses.asdict(line) for line in lines]}
    (RESULTS / f"{row}.json").write_text(json.dumps(saved))


def _origin(saved: dict[str, dict]) -> str:
    [(main_run, _)] = Counter(row["run"] for row in saved.values()).most_common(1)
    others = ", ".join(f"`{name}`" for name, row in saved.items() if row["run"] != main_run)
    but = f", except for these rows of the script, each run at another time: {others}"
    stolen = max(row["stolen"] for row in saved.values())
    return (
        f"All figures are from one run{but if others else ''}.\n"
        f"The most CPU time that a hypervisor took from a row was {stolen:.0%}.\n"
    )


def _fill(page: str, name: str, text: str) -> str:
    between = rf"(?<=<!-- {name} -->\n).*(?=<!-- end of {name} -->)"
    page, count = re.subn(between, lambda _: f"\n{text}\n", page, flags=re.DOTALL)
    assert count == 1, f"{PAGE} has no place for the {name}"
    return page


def publish(rows: Iterable[str]) -> None:
    paths = {row: RESULTS / f"{row}.json" for row in rows}
    if missing := [row for row, path in paths.items() if not path.exists()]:
        sys.exit(f"some rows have no figures yet: run scripts/bench {' '.join(missing)}")
    saved = {row: json.loads(path.read_text()) for row, path in paths.items()}
    by_row = {name: [Line(**fields) for fields in row["lines"]] for name, row in saved.items()}
    strategies = summary.updates_table(by_row.pop("row-updates"), updates.WRITE_PERCENTS)
    lines = [line for row in by_row.values() for line in row]
    page = _fill(PAGE.read_text(), "table", f"{summary.locks_table(lines)}\n{_origin(saved)}")
    PAGE.write_text(_fill(page, "table of updates", strategies))
    PAGE.with_suffix(".svg").write_text(chart.draw(lines))
