"""A violation as an SVG picture: its lock's holds as bars, and faults as bands."""

from html import escape

from torture.history import SECOND

WIDTH, LEFT, RIGHT, TOP, ROW = 1200, 170, 50, 56, 22
MARGIN = SECOND
LONGEST = 30 * SECOND
STYLE = """
text { font: 12px sans-serif; fill: #222 }
.title { font: bold 15px sans-serif }
.grid { stroke: #ddd }
.band { fill: #f0a020; fill-opacity: .08 }
.fault { fill: #f0a020; fill-opacity: .6 }
.exclusive { fill: #2b5fad }
.shared { fill: #6fbf9a }
.involved { fill: #d62828 }
.call { fill: none; stroke: #d62828 }
"""


class _Canvas:
    def __init__(self, start, end, top, rows):
        self.start, self.end, self.top = start, end, top
        self.rows = {row: top + ROW * index for index, row in enumerate(rows)}
        self.bottom = top + ROW * len(rows)
        self.parts = {}  # in order, and without the many bars that fall on the same pixels

    def x(self, time):
        share = (min(max(time, self.start), self.end) - self.start) / (self.end - self.start)
        return round(LEFT + share * (WIDTH - LEFT - RIGHT))

    def add(self, part):
        self.parts[part] = None

    def text(self, x, y, text, style=""):
        self.add(f'<text x="{x}" y="{y}" class="{style}">{escape(text)}</text>')

    def box(self, start, end, y, height, style):
        x, width = self.x(start), max(self.x(end) - self.x(start), 1)
        self.add(f'<rect x="{x}" y="{y}" width="{width}" height="{height}" class="{style}"/>')

    def bar(self, row, start, end, style):
        self.box(start, end, self.rows[row] + 3, ROW - 6, style)

    def axis(self, origin):
        digits = 2 if self.end - self.start > SECOND else 5
        for step in range(9):
            time = self.start + (self.end - self.start) * step // 8
            x = self.x(time)
            self.add(f'<line x1="{x}" y1="{self.top}" x2="{x}" y2="{self.bottom}" class="grid"/>')
            self.text(x - 22, self.bottom + 16, f"{(time - origin) / SECOND:.{digits}f} s")
        for row, y in self.rows.items():
            self.text(10, y + 15, row)


def _panel(history, violation, start, end, top):
    holds = [
        hold
        for hold in history.holds
        if hold.grant.name == violation.name and hold.start <= end and hold.end >= start
    ]
    faults = [fault for fault in history.faults if fault.start <= end and fault.end >= start]
    fault_rows = sorted({f"faults: {fault.detail}" for fault in faults})
    processes = {event.process for event in (*violation.events, *(h.grant for h in holds))}

    canvas = _Canvas(start, end, top, [*fault_rows, *sorted(processes)])
    canvas.axis(history.origin)
    for fault in faults:
        row = f"faults: {fault.detail}"
        canvas.box(fault.start, fault.end, top, canvas.bottom - top, "band")
        canvas.bar(row, fault.start, fault.end, "fault")
        canvas.text(canvas.x(fault.start) + 3, canvas.rows[row] + 15, fault.name)
    for hold in sorted(holds, key=lambda hold: hold.grant in violation.events):
        style = "exclusive" if hold.grant.mode == "x" else "shared"
        style = "involved" if hold.grant in violation.events else style
        canvas.bar(hold.grant.process, hold.start, hold.end, style)
    for event in violation.events:
        canvas.box(event.start, event.end, canvas.rows[event.process] + 1, ROW - 2, "call")
    return canvas


def draw(history, violation):
    """Events too close together to tell apart get a second panel, magnified."""
    first, last = min(event.start for event in violation.events), violation.time
    panels = [_panel(history, violation, max(first, last - LONGEST) - MARGIN, last + MARGIN, TOP)]
    if last - first < MARGIN / 2:
        margin, top = (last - first) // 8 + 100, panels[0].bottom + 2 * ROW
        panels.append(_panel(history, violation, first - margin, last + margin, top))
    panels[0].text(10, 22, f"{violation.promise}: {violation.summary} ({violation.name})", "title")
    panels[0].text(10, 42, "Holds: blue exclusive, green shared, red involved. Outlines: calls.")

    size = f'width="{WIDTH}" height="{panels[-1].bottom + 28}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size}><style>{STYLE}</style>'
    parts = (part for panel in panels for part in panel.parts)
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
