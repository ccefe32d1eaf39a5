"""Writes random Python functions of two arrays, from the constructs that ordinary code has."""

import dataclasses
import math
import types

import numpy as np
import torch

PARAMETERS = "x, y, s, n, flag, pair, options"
#: `{a}` and `{b}` are values, `{k}` is a number, `{m}` a mask and `{t}` a temporary.
NUMBERS = [
    *("s", "n", "2", "0.5", "GAIN", "state.bias", "state.table['k']", "pair[0]", "options.rate"),
    *("(s * GAIN)", "(1 - s)", "math.sqrt(abs(s))", "2 ** -n", "max(s, 1)", "float(n)", "helper()"),
]
CONDITIONS = [
    *("flag", "flag is True", "not state.on", "s > 1", "n != 0", "isinstance(s, float)"),
    *("x.dtype == y.dtype", "state.mode == 'up'", "y is x", "len(state.terms) > 2"),
]
VALUES = [
    *("{a} + {b}", "{a} * {b}", "{a} - {k}", "{k} * {a}", "{a} / (1 + {b} * {b})", "abs({a})"),
    *("xp.tanh({a})", "xp.where({m}, {a}, {b})", "xp.clip({a}, -1, 2)", "state.shift({a})"),
    *("{a} * state.weights", "{a} if {c} else {b}", "sum(k * {a} for k in state.terms)"),
    *("state.act({a})", "{a} * {m}", "xp.zeros_like({a})", "{a}"),
]
STATEMENTS = [
    *("{t} += {a}", "{t} *= {k}", "{t}[{m}] = {k}", "{t}[{m}] *= 2", "{t}[...] = {a}", "bump({t})"),
    *("for each in ({t},): each -= {k}", "for _ in range(n): {t} = {t} * 0.5 + {a}"),
    "if {c}: {t} += 1",
]
OWN_VALUES = {
    np: [
        *("{a}.copy()", "np.asarray({a})", "{a}.astype(np.float64)", "{a} * np.maximum({k}, 1)"),
        *("np.select([{m}], [{a}], 1)", "np.polyval(state.terms, {a})"),
    ],
    torch: [
        *("{a}.clone()", "{a}.detach()", "{a}.double()", "Ramp.apply({a})", "frozen({a})"),
        "{a} + torch.finfo({a}.dtype).eps",
    ],
}
OWN_STATEMENTS = {
    np: ["np.multiply({a}, {k}, out={t})", "np.add({t}, 1, out={t}, where={m})"],
    torch: ["{t}.add_({a}, alpha=2)", "{t}.clamp_(min=-1)", "{t}.masked_fill_({m}, 1)"],
}
PRELUDE = """
def helper():
    return GAIN + 1

def bump(value):
    value += state.bias

def frozen(value):
    with torch.no_grad():
        return value * value
"""


class Ramp(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, gradient):
        return gradient * (1 + ctx.saved_tensors[0])


@dataclasses.dataclass
class Options:
    rate: float


class State(types.SimpleNamespace):
    def shift(self, value):
        return value + self.bias


def write(rng, xp):
    """Its source."""
    values, temporaries = ["x", "y"], []

    def fill(pattern):
        a, b, c = rng.choices(values, k=3)
        return pattern.format(
            a=a,
            b=b,
            c=rng.choice(CONDITIONS),
            k=rng.choice(NUMBERS),
            m=f"({c} > 0.3137)",
            # Now and then it writes to an argument.
            t=rng.choice(temporaries if temporaries and rng.random() < 0.97 else values),
        )

    lines = [f"def function({PARAMETERS}):"]
    for i in range(rng.randint(2, 8)):
        if temporaries and rng.random() < 0.4:
            lines.append(fill(rng.choice(STATEMENTS + OWN_STATEMENTS[xp])))
        else:
            lines.append(f"v{i} = " + fill(rng.choice(VALUES + OWN_VALUES[xp])))
            values.append(f"v{i}")
            temporaries.append(f"v{i}")
    lines.append(f"return {temporaries[-1]}, {rng.choice(values)} * 1")
    return "\n    ".join(lines)


def define(source, xp):
    """The function, and its globals."""
    names = {"__name__": "written", "np": np, "torch": torch, "xp": xp, "math": math, "Ramp": Ramp}
    names["state"] = State()
    exec(PRELUDE + source, names)
    return names["function"], names


def change_the_world(rng, names, size):
    xp, state = names["xp"], names["state"]
    names["GAIN"] = rng.choice([2, 0.25, 1.5])
    state.bias, state.on = rng.choice([1, -0.5]), rng.random() < 0.5
    state.mode, state.table = rng.choice(["up", "down"]), {"k": rng.uniform(0, 2)}
    state.terms = [rng.uniform(-1, 1) for _ in range(rng.randint(1, 3))]
    state.act = rng.choice([xp.sin, xp.negative, abs])
    state.weights = xp.asarray([rng.uniform(-1, 1) for _ in range(size)], dtype=xp.float32)


def settings(rng):
    """The arguments after the two arrays."""
    numbers = rng.choice([2, 0.75, 1.25]), rng.randint(0, 2), rng.random() < 0.5
    return *numbers, (rng.uniform(0, 1), 3), Options(rng.choice([1, 0.125]))
