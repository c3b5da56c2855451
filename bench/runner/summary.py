"""The short tables of docs/performance.md, in Markdown."""

import itertools

from runner.lines import Line, figure, markdown, with_spread


def _own_figure(line: Line) -> str:
    return f"{with_spread(line.ours)} {line.unit}"


def _result(line: Line) -> str:
    return f"{figure(line.value)}× {line.against}" if line.theirs else _own_figure(line)


def _comparison(line: Line) -> str:
    return f"**{figure(line.value)}×** {line.against} ({figure(line.their_median)})"


def _names(chosen: list[Line], peers: list[Line]) -> str:
    """Names a library without its modes, if the target is against all of them."""
    others = [peer for peer in peers if peer not in chosen]
    partial = {peer.library for peer in others}
    names = {line.against if line.library in partial else line.library: None for line in chosen}
    if len(names) > 2 and all(peer.target for peer in others):
        return "every peer"
    return " and ".join(names)


def _targets(lines: list[Line]) -> list[str]:
    peers = [line for line in lines if line.role == "peer"]
    words = []
    for target in dict.fromkeys(peer.target for peer in peers if peer.target):
        words.append(f"{target}× {_names([p for p in peers if p.target == target], peers)}")
    for line in lines:
        if line.target and line.role != "peer":
            words.append(f"{line.target}× {line.against}" if line.theirs else line.target)
    return words


def _verdict(lines: list[Line]) -> str:
    """Covers the targets that the table leaves out, too. Gives the worst miss of each."""
    worst = {}
    for line in sorted(lines, key=lambda line: line.their_merit if line.theirs else 0):
        if not line.met:
            unit = f" in {line.unit}" if line.theirs and line.unit != lines[0].unit else ""
            worst[line.unit, line.target] = _result(line) + unit
    if worst:
        return f"**no**: {'; '.join(worst.values())}"
    return "yes" if any(line.target for line in lines) else ""


def _row(work: str, lines: list[Line]) -> list[str]:
    shown = [line for line in lines if line.unit == lines[0].unit or line.is_headline]
    floors = [line for line in shown if line.role == "floor"]
    rivals = [line for line in shown if line.theirs and line not in floors]
    return [
        work,
        "; ".join(dict.fromkeys(map(_own_figure, shown))),
        _comparison(max(rivals, key=lambda line: line.their_merit)) if rivals else "",
        "; ".join(map(_comparison, floors)),
        "; ".join(_targets(shown)),
        _verdict(lines),
    ]


def work_table(lines: list[Line]) -> str:
    """One line for each kind of work."""
    heads = ["Work", "holdfast", "Against the best peer, or itself", "Against the floor"]
    works = itertools.groupby(lines, lambda line: line.work)
    rows = [_row(work, list(group)) for work, group in works]
    return markdown([[*heads, "Target", "Met"], ["---"] * 6, *rows])


def updates_table(lines: list[Line], percents: tuple[int, ...]) -> str:
    """A column for each share of writes."""
    rows = [["Writes", *(f"{percent}%" for percent in percents)], ["---"] + ["--:"] * len(percents)]
    for unit in dict.fromkeys(line.unit for line in lines):
        ratios = [f"{figure(line.value)}×" for line in lines if line.unit == unit]
        rows.append([f"optimistic over pessimistic: {unit}", *ratios])
    return markdown(rows)
