"""How much of a long sweep a run takes: all in `make sweep`, and otherwise a seeded sample."""

import math
import os
import random

SWEEP = "SWEEP_EXAMPLES" in os.environ


def seeded(key):
    """The same on every machine. The run under each forced instruction set tries other cases."""
    return random.Random(f"{key} {os.environ.get('LANEWISE_ISA', '')}")


def sample(cases, share, key):
    """That share of the cases, in their order. Each key draws other ones."""
    cases = list(cases)
    if SWEEP:
        return cases
    drawn = seeded(key).sample(range(len(cases)), math.ceil(share * len(cases)))
    return [cases[place] for place in sorted(drawn)]
