"""The one program that every probe launches, so that it is compiled once."""

import torch

import lanewise as lw

import npu
from support import assert_same

#: Long enough that several cores take part in the handshake, with a tail, and exact in each sum.
RAMP = torch.arange(150_003.0 if npu.IS_FAKE else 4_000_003.0) % 1021


def accumulate(total, x, amount):
    """Adds (amount + 1) * x to the total, by a diamond of dependencies."""
    scaled = lw.mul(x, amount)
    lw.add(lw.add(scaled, total), lw.mul(x, 1.0), out=total)


class Work:
    def __init__(self, context=None, deadline=30.0):
        self.x, self.total = npu.moved(RAMP), npu.moved(0 * RAMP)
        self.multiple = 0.0
        context = context or lw.Context("ascend", deadline=deadline)
        self.program = lw.prepare(accumulate, self.total, self.x, 1.0, context=context)

    def launch(self, amount):
        self.program(self.total, self.x, amount)

    def expect(self, *amounts):
        """Since the last check, it has run once with each of these."""
        self.multiple += sum(amount + 1 for amount in amounts)
        torch.npu.synchronize()
        assert_same(self.total.cpu(), self.multiple * RAMP)
