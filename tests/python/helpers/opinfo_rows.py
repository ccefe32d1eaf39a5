"""Holds Lanewise's reductions to eager on the inputs of PyTorch's own OpInfo database.

Importing that database freezes some of PyTorch's flags, so this runs as a program of its own.
"""

import argparse
import random
import sys
import warnings
from collections import Counter

import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal import common_methods_invocations as database
from torch.utils._pytree import tree_flatten, tree_map, tree_unflatten

import lanewise as lw
from lanewise._torch.fusion.rewrite import fuse

NAMES = """sum nansum mean prod var std var_mean amax amin max min argmax argmin any all
    count_nonzero logsumexp softmax log_softmax linalg.vector_norm nn.functional.layer_norm"""
OPS = [x for x in database.op_db if x.name in NAMES.split() and x.variant_test_name != "binary"]


def through_the_backend(op, sample):
    """Its pass over the graph of one call, without Dynamo, which would take most of the time."""
    leaves, tree = tree_flatten(((sample.input, *sample.args), sample.kwargs))

    def call(*tensors):
        given = iter(tensors)
        args, kwargs = tree_unflatten(
            [next(given) if torch.is_tensor(x) else x for x in leaves], tree
        )
        return op(*args, **kwargs)

    tensors = [*filter(torch.is_tensor, leaves)]
    return fuse(make_fx(call, tracing_mode="fake")(*tensors))[0](tensors)


def directly(op, sample):
    """NotImplemented if Lanewise has no function with these positional arguments."""
    function = getattr(lw, op.name.rpartition(".")[2], None)
    if function is None or len(sample.args) > 1 or any(type(x) is bool for x in sample.args):
        return NotImplemented
    return function(sample.input, *sample.args, **sample.kwargs)


def check(op, sample, ours, wanted):
    """Half precision is rounded once, so it may be nearer to the exact result than eager is."""
    ours, wanted = (tree_flatten(x)[0] for x in (ours, wanted))
    is_half = torch.float16 in (dtypes := {x.dtype for x in (sample.input, *wanted)})
    loose = {"rtol": 0.03, "atol": 0.03} if is_half or torch.bfloat16 in dtypes else {}
    try:
        torch.testing.assert_close(ours, wanted, equal_nan=True, **loose)
    except AssertionError:
        args = tree_map(lambda x: x.double() if torch.is_tensor(x) else x, sample.args)
        exact = tree_flatten(op(sample.input.double(), *args, **sample.kwargs))[0]
        rounded = [x.to(y.dtype) for x, y in zip(exact, wanted, strict=True)]
        torch.testing.assert_close(ours, rounded, equal_nan=True, **loose)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, help="how many inputs to draw for each op")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    counts = Counter()
    for op in OPS:
        dtypes = sorted(op.supported_dtypes("cpu"), key=str)
        samples = [x for dtype in dtypes for x in op.sample_inputs("cpu", dtype)]
        for sample in random.Random(0).sample(samples, min(options.sample or 10**9, len(samples))):
            wanted = op(sample.input, *sample.args, **sample.kwargs)
            for way in (directly, through_the_backend):
                launches = lw.stats()["launches"]
                try:
                    if (ours := way(op, sample)) is not NotImplemented:
                        counts.update(calls=1, kernels=lw.stats()["launches"] > launches)
                        check(op, sample, ours, wanted)
                except Exception as error:
                    counts.update(differences=1)
                    what = f"{op.name} {way.__name__}, {sample.input.dtype}, {sample.summary()}"
                    print(f"{what}: {error!r}", file=sys.stderr)
    print(dict(counts))
    return counts["differences"] > 0 or 2 * counts["kernels"] < counts["calls"]


if __name__ == "__main__":
    sys.exit(main())
