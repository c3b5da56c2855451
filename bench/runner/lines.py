"""A line of the table: holdfast's samples, perhaps a peer's, and perhaps a target."""

import dataclasses
import operator
from statistics import median

_RELATIONS = {"≥": operator.ge, ">": operator.gt, "≤": operator.le, "<": operator.lt}


def figure(value):
    """Three significant digits."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def with_spread(samples):
    low, high = figure(min(samples)), figure(max(samples))
    return figure(median(samples)) + (f" ({low}–{high})" if low != high else "")


@dataclasses.dataclass
class Line:
    work: str
    unit: str
    ours: list
    against: str = ""
    theirs: list | None = None
    target: str = ""  # such as "≥ 1.5": for the ratio of the medians, or else for our median
    is_count: bool = False  # does not depend on the machine's speed, so a miss is a failure
    role: str = ""  # of `against`: "peer", "floor", or none for holdfast on other work
    is_headline: bool = False  # is published, as are the lines in the first unit of their work

    @property
    def library(self) -> str:
        """`against`, without the mode that follows its comma."""
        return self.against.split(",")[0]

    @property
    def more_is_better(self) -> bool:
        return self.unit in ("grants/s", "updates/s", "tasks/s")

    @property
    def their_median(self) -> float:
        return median(self.theirs)

    @property
    def their_merit(self) -> float:
        """Is greatest for the best of several in one unit."""
        return self.their_median if self.more_is_better else -self.their_median

    @property
    def value(self):
        return median(self.ours) / (median(self.theirs) if self.theirs else 1)

    @property
    def met(self):
        if not self.target:
            return True
        relation, bound = self.target.split()
        return _RELATIONS[relation](self.value, float(bound))

    def unopposed(self) -> "Line":
        """Without the comparison, if the other side was not run."""
        return Line(self.work, self.unit, self.ours) if self.theirs == [] else self

    def cells(self):
        times = "×" if self.theirs else ""
        return [
            with_spread(self.ours),
            self.against,
            with_spread(self.theirs) if self.theirs else "",
            figure(self.value) + times if self.theirs else "",
            self.target and self.target + times,
            self.target and ("yes" if self.met else "**no**"),
        ]


def markdown(rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def table(lines):
    """In Markdown. A line leaves out what it shares with the one above."""
    rows = [["Work", "Unit", "holdfast", "Against", "Its figure", "Ratio", "Target", "Met"]]
    rows.append(["---", "---", "--:", "---", "--:", "--:", "--:", "---"])
    for above, line in zip([None, *lines], lines, strict=False):
        row = [line.work, line.unit, *line.cells()]
        if above and above.work == line.work:
            same_figure = (above.unit, above.ours) == (line.unit, line.ours)
            row[: 3 if same_figure else 1] = [""] * (3 if same_figure else 1)
        rows.append(row)
    return markdown(rows)
