"""Draws the table's races as an SVG picture: a panel for each, with a bar for each library."""

import itertools
from statistics import median
from xml.sax.saxutils import escape

from runner.lines import Line, figure

PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, PITCH, MARGIN = 460, 185, 205, 19, 16
INK, FAINT = "#1f2328", "#59636e"
COLOURS = {"holdfast": "#0b6bcb", "peer": "#aab2bd", "floor": "#e3cf9a"}


def _text(x, y, words, fill=INK, more=""):
    return f'<text x="{x:.0f}" y="{y}" fill="{fill}"{more}>{escape(words.replace("`", ""))}</text>'


def _best_modes(lines: list[Line]) -> list[Line]:
    """The peers and then the floors, best first. A mode is left out if a better one of the same
    library has the same target."""
    kept = {}
    for line in sorted(lines, key=lambda line: (line.role == "floor", -line.their_merit)):
        kept.setdefault((line.library, line.target), line)
    return list(kept.values())


def _panel(lines):
    """Its shapes and its height."""
    first = lines[0]
    better = "more" if first.more_is_better else "less"
    shapes = [
        _text(0, 14, first.work, more=' font-weight="bold"'),
        _text(0, 30, f"{first.unit}; {better} is better", FAINT),
    ]
    bars = [("holdfast", "holdfast", first.ours)]
    bars += [(line.against, line.role, line.theirs) for line in _best_modes(lines)]
    scale = BAR_WIDTH / max(max(samples) for _, _, samples in bars)
    for index, (label, role, samples) in enumerate(bars):
        y = 38 + index * PITCH
        low, high = (LABEL_WIDTH + pick(samples) * scale for pick in (min, max))
        shapes += [
            _text(LABEL_WIDTH - 6, y + 11, label, more=' text-anchor="end"'),
            f'<rect x="{LABEL_WIDTH}" y="{y}" width="{median(samples) * scale:.1f}" height="14"'
            f' fill="{COLOURS[role]}"/>',
            f'<path d="M{low:.1f} {y + 7}H{high:.1f}" stroke="{INK}"/>',
            _text(high + 5, y + 11, figure(median(samples))),
        ]
    return shapes, 38 + len(bars) * PITCH + MARGIN


def draw(lines):
    charted = (line for line in lines if line.role)
    groups = itertools.groupby(charted, lambda line: (line.work, line.unit))
    panels = [_panel(list(group)) for _, group in groups]
    shapes, top = [], MARGIN
    for index in range(0, len(panels), 2):
        pair = panels[index : index + 2]
        for column, (panel, _) in enumerate(pair):
            shapes += [f'<g transform="translate({MARGIN + column * PANEL_WIDTH} {top})">']
            shapes += [*panel, "</g>"]
        top += max(height for _, height in pair)
    note = "A bar is the median of the repeats, and its line runs from the least to the most."
    note += " Grey bars are peers, and yellow ones are floors."
    shapes.append(_text(MARGIN, top + 8, note, FAINT))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * (PANEL_WIDTH + MARGIN)}"'
            f' height="{top + 8 + MARGIN}" font-family="sans-serif" font-size="12">',
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
