"""A seeded generator of NumPy programs, whose ops are all exact.

Each statement is tried on NumPy as it is made, so most programs are valid. They slice, write where
they read, get arguments that overlap each other or a global, let arrays escape, and raise.
"""

import itertools
import math
import random
import types

import numpy as np

import lanewise as lw

PRELUDE = """
def peek():
    return G.sum()

def poke(k):
    G[k] += 1

def scaled(x):
    return x * 2 + H[0, 0]

def keep(x):
    global K
    K = x

def program(a, b, c, m, o, items, callback):
"""
EXPRESSIONS = [
    *(f"{{x}} {op} {{y}}" for op in ["+", "-", "*", "+", "-", "*", "/", "//", "%", "<", "==", "&"]),
    *(
        "{x} * {k}",
        "{k} - {x}",
        "{x} + 0.5",
        "np.float32({k}) * {x}",
        "-{x}",
        "abs({x})",
        "{x} ** 2",
    ),
    *("np.maximum({x}, {y})", "np.where({x} > {k}, {y}, {k})", "np.clip({x}, -3, {k})"),
    *(
        "({x} + {y}) * {x} - {k}",
        "lw.maximum({x}, {k})",
        "scaled({x})",
        "np.add.outer({x}[0], {y}[0])",
    ),
    *("{x}", "{x}", "{x}.T", "{x}.reshape(-1)", "{x}.reshape(2, -1)", "{x}.ravel()", "{x}[None]"),
    *("np.flip({x})", "np.broadcast_to({x}, (2, *{x}.shape))", "{x}.copy()", "np.copy({x})"),
    *("np.asarray({x})", "np.array({x})", "{x}.astype(np.float32)", "({x} > 0).astype('i2')"),
    *("np.zeros_like({x})", "np.ones({x}.shape)", "np.full_like({x}, {k})", "{x}.flatten()"),
    *("np.roll({x}, {k})", "np.roll({x}, {k}, -1)", "np.diff({x})", "np.outer({x}[0], {y}[0])"),
    *("np.concatenate([{x}, {y}], -1)", "np.stack([{x}, {y}])", "np.vstack(({x}, {y}))"),
    *("np.pad({x}, 1)", "np.pad({x}, (2, 1), 'reflect')", "np.pad({x}, (1, 2), 'wrap')"),
    *("np.pad({x}, 2, 'edge')", "np.meshgrid({x}[0], {y}[0])[{k} % 2]", "{x}[{x} > {k}]"),
    *("{x}[{x} > {k}] * 2", "{v}[m] - {v}[m]", "np.tile({x}, (2, 1))", "{x}.repeat(2, -1)"),
    *("({x} * 1.5).astype('i2')", "np.take({x}, c, mode='wrap')"),
    *("np.sort({x})", "{x} - {x}.max(0)", "np.asarray(memoryview({x}))", "{x}[[0, -1]]"),
]
STATEMENTS = [
    *["{new} = {e}"] * 10,
    *["{x}[...] = {e}"] * 4,
    *("{x}[...] = {y}", "{x}[...] = {k}", "{x}[...] += {y}", "{x}[...] *= {k}", "{x}[...] -= {e}"),
    *("{v} += {e}", "{v}[1:] = {v}[:-1]", "{v}[:-1] += {v}[1:]", "{v}[...] = {v}[::-1]"),
    *("{x}[{y} > 0] = {k}", "{v}[{v} < 0] *= 2", "np.add({x}, {y}, out={x})", "{x}.fill({k})"),
    *("{v}[m] = {v}[m] * 2 - {v}[m]", "{v}[m] = {x}", "a[a > 0] = np.abs(a[a > 0] - {k})"),
    *("np.copyto({x}, {y}, where={y} > 0)", "{v}[0] = {v}[-1] + 1", "{x}.sort()", "del {new}"),
    *("seen.append({x}.max())", "seen.append({v}.flat[1])", "seen.append(repr({x}))"),
    "if {x}.min() < {k}: {v}[...] = {e}",
    "for _ in range(3): {v}[1:-1] = {v}[2:] - {v}[:-2]",
    "for row in {v}: row += {k}",
    *("items.append({e})", "items[0] = {e}", "o.u, o.v = o.v, o.u", "o.w = {e}", "keep({e})"),
    "seen.append(lambda x={e}: x)",
]
AROUND_THE_STAND_INS = ["seen.append(peek())", "poke({k} % 3)", "callback({k})", "G[1:] *= 2"]
SLICES = [
    "",
    "",
    "",
    "",
    "[1:]",
    "[:-1]",
    "[::-1]",
    "[..., 1:]",
    "[..., :-1]",
    "[::2]",
    "[1::2]",
    "[1]",
]


def world(seed):
    """The program's globals and its arguments."""
    choose = random.Random(seed).choice
    rng = np.random.default_rng(seed)

    def fresh(dtype=np.float64, shape=(6, 6)):
        return rng.integers(-9, 10, shape).astype(dtype, order=choose("CCCF"))

    whole = fresh(shape=(12, 6))
    a = choose([fresh(), whole[:6], whole[::2]])
    b = choose([fresh(), fresh(np.float32), a, a.T, whole[3:9], whole[1::2], whole[6:]])
    c, m = fresh(choose([np.int32, np.int64, np.uint8, np.int8])), fresh() > 0
    o = types.SimpleNamespace(u=choose([fresh(), fresh(), a]), v=fresh())
    items = [choose([fresh(), b])]
    hidden = choose([fresh(), fresh(), fresh(), a[1:], o.u])
    names = {"np": np, "lw": lw, "__name__": "generated", "K": None, "seen": []}
    names |= {"G": choose([fresh(), fresh(), a, whole[2:8]]), "H": choose([fresh(), a])}
    return names, (a, b, c, m, o, items, hidden.fill)


def generate(
    seed,
    make_world=world,
    expressions=EXPRESSIONS,
    statements=None,
    slices=SLICES,
    numbers=range(-2, 6),
):
    rng = random.Random(seed)
    names, arguments = make_world(seed)
    exec(PRELUDE + "    pass", names)
    names |= zip(["a", "b", "c", "m", "o", "items", "callback"], arguments, strict=True)
    variables, lines = ["a", "b", "c", "m", "o.u", "items[0]", "G"], []
    statements = statements or STATEMENTS + AROUND_THE_STAND_INS * rng.randrange(2)
    length = rng.randrange(3, 16)
    while len(lines) < length:
        picks = [rng.choice(variables + variables[-2:] * 2) for _ in range(3)]
        x, y = (name + rng.choice(slices) for name in picks[:2])
        parts = {
            "x": x,
            "y": y,
            "v": picks[2],
            "k": rng.choice(numbers),
            "new": f"t{rng.randrange(4)}",
        }
        line = rng.choice(statements).replace("{e}", rng.choice(expressions))
        line = line.format(**parts).replace("G +=", "G[...] +=")
        try:
            with np.errstate(all="ignore"):
                exec(line, names)
        except Exception:
            if rng.random() < 0.03 and not line.startswith("del"):
                lines.append(line)
                break
            continue
        lines.append(line)
        shapes = {f"t{i}": np.shape(names.get(f"t{i}")) for i in range(4)}
        made = [name for name, shape in shapes.items() if shape and math.prod(shape) < 999]
        variables = variables[:7] + made
    returned = ", ".join(rng.sample(variables, 3))
    return PRELUDE + "".join(f"    {line}\n" for line in [*lines, f"return [{returned}]"])


def outcome(seed, source, decorator):
    """All that the program leaves behind, as a flat list."""
    names, (a, b, c, m, o, items, callback) = world(seed)
    exec(source, names)
    try:
        with np.errstate(all="ignore"):
            result = decorator(names["program"])(a, b, c, m, o, items, callback)
    except Exception as error:
        result = [type(error), str(error)]
    seen = [x() if callable(x) else x for x in names["seen"]]
    kept = [*result, a, b, c, m, *vars(o).values(), *items, *(names[x] for x in "GHK")]
    return [*kept, callback.__self__], seen


def described(value, *, signed_zeros):
    if not isinstance(value, np.ndarray | np.generic):
        return value
    strides = [step for size, step in zip(value.shape, value.strides, strict=True) if size > 1]
    is_unsigned = value.dtype.kind == "f" and not signed_zeros
    elements = repr((value + 0 if is_unsigned else value).tolist())
    return (
        type(value),
        value.dtype,
        value.shape,
        value.size and strides,
        value.flags.writeable,
        elements,
    )


def sharing(values):
    arrays = [x for x in values if isinstance(x, np.ndarray)]
    return [(x is y, np.shares_memory(x, y)) for x, y in itertools.combinations(arrays, 2)]
