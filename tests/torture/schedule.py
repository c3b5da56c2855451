"""Which fault strikes when. It follows from the seed alone."""

import random
from collections import defaultdict
from typing import NamedTuple

from torture.faults import Fault

FIRST_DELAY, LATER_DELAY = 2, 0.5  # seconds, at most


class Step(NamedTuple):
    fault: Fault
    delay: float  # after the storm began, or after the target's previous fault
    length: float


def _deal(faults, chance):
    """Every fault once, in a random order, and then again."""
    while faults:
        yield from chance.sample(faults, len(faults))


def storms(seed, client_faults, *server_faults):
    """An endless series. A storm has a list of steps for each target, and they run side by side.

    It has every kind of fault on clients and links, and one from each list of `server_faults`.
    """
    chance = random.Random(seed)
    kinds = defaultdict(list)
    for fault in client_faults:
        kinds[fault.kind].append(fault)
    decks = [_deal(faults, chance) for faults in (*kinds.values(), *server_faults) if faults]
    while True:
        targets = defaultdict(list)
        for deck in chance.sample(decks, len(decks)):
            fault = next(deck)
            steps = targets[fault.target]
            delay = chance.uniform(0, LATER_DELAY if steps else FIRST_DELAY)
            steps.append(Step(fault, delay, chance.uniform(*fault.lengths)))
        yield list(targets.values())
