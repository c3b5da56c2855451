"""What a check gives when a promise was broken."""

from typing import NamedTuple


class Violation(NamedTuple):
    promise: str
    summary: str
    name: str
    events: list

    @property
    def time(self):
        return max(event.end for event in self.events)
