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


def _write(table: str, saved: dict[str, dict]) -> None:
    lines = [Line(**fields) for row in saved.values() for fields in row["lines"]]
    if table == "table of updates":
        text = summary.updates_table(lines, updates.WRITE_PERCENTS)
    else:
        text = f"{summary.work_table(lines)}\n{_origin(saved)}"
    PAGE.write_text(_fill(PAGE.read_text(), table, text))
    if table == "table":
        PAGE.with_suffix(".svg").write_text(chart.draw(lines))


def publish(tables: dict[str, Iterable[str]]) -> None:
    """Leaves a table as it is unless all its rows have figures."""
    written = False
    for table, rows in tables.items():
        paths = {row: RESULTS / f"{row}.json" for row in rows}
        if missing := [row for row, path in paths.items() if not path.exists()]:
            print(f"kept the {table}, which needs: scripts/bench", *missing, file=sys.stderr)
        else:
            _write(table, {row: json.loads(path.read_text()) for row, path in paths.items()})
            print(f"wrote the {table}", file=sys.stderr)
            written = True
    if not written:
        sys.exit("no table has figures for all its rows")
