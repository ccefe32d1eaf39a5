"""Holds Lanewise to eager on the inputs of PyTorch's own OpInfo database.

Importing that database freezes some of PyTorch's flags, so this runs as a program of its own.
"""

import argparse
import functools
import json
import multiprocessing
import os
import random
import sys
import warnings
from collections import Counter, defaultdict

import torch
from torch.testing._internal import common_methods_invocations as database
from torch.utils._pytree import tree_map
from tqdm import tqdm

import exact
from eager import both, far, form_of

MOST_EXACT = 200
UFUNCS = {
    op.full_name: op
    for op in database.op_db
    if isinstance(op, database.UnaryUfuncInfo | database.BinaryUfuncInfo)
    and op.supported_dtypes("cpu")
    and not op.name.startswith("jiterator")  # These are for GPUs.
}


def widened(value):
    if not isinstance(value, torch.Tensor) or not (value.is_floating_point() or value.is_complex()):
        return value
    return value.to(torch.complex128 if value.is_complex() else torch.float64)


def reference(op, args, kwargs):
    """Eager in double precision, on the same values."""
    args, kwargs = tree_map(widened, (args, kwargs))
    with warnings.catch_warnings(action="ignore"):
        returned = op.op(*args, **kwargs)
    return returned if isinstance(returned, tuple) else (returned,)


def unexplained(op, args, kwargs, index, result, apart):
    """Of the elements that are `apart` from eager's, those that a better reference disowns too."""
    name = op.name.removeprefix("special.")
    apart = apart & far(
        result, reference(op, args, kwargs)[index].expand(result.shape).to(result.dtype)
    )
    if name not in exact.FUNCTIONS or not apart.any():
        return apart
    # This reference is slow, so of many elements it sees an even sample.
    apart &= (apart.flatten().cumsum(0) % (apart.sum() // MOST_EXACT + 1) == 0).view(apart.shape)
    operands = [torch.as_tensor(x, dtype=torch.float64) for x in (*args, *kwargs.values())]
    columns = [x.expand(result.shape)[apart].tolist() for x in operands]
    rights = [exact.candidates(name, *row) for row in zip(*columns, strict=True)]
    ends = (torch.tensor([x[end] for x in rights], dtype=torch.float64) for end in (0, -1))
    first, last = (far(result[apart], x.to(result.dtype)) for x in ends)
    return apart.masked_scatter(apart, first & last)


def judge(op, function, args, kwargs, **out):
    """One of "same", "closer" and a description of the difference; and eager's run and ours."""
    native, ours = both(function, *args, **kwargs, **out)
    if form_of(ours) != form_of(native):
        return f"{form_of(ours)} where eager has {form_of(native)}", native, ours
    verdict = "same"
    for i, (result, expected) in enumerate(zip(ours.results, native.results, strict=True)):
        if not (apart := far(result, expected)).any():
            continue
        if (wrong := unexplained(op, args, kwargs, i, result, apart)).any():
            given = [x.expand(wrong.shape)[wrong][:3] for x in args if isinstance(x, torch.Tensor)]
            found = f"{result[wrong][:3]} where eager has {expected[wrong][:3]}, for {given}"
            return found, native, ours
        verdict = "closer"
    return verdict, native, ours


def forms(op, sample):
    """Judges the functional call, and then the same in place and with `out=`."""
    args, kwargs = (sample.input, *sample.args), sample.kwargs
    verdict, native, ours = judge(op, op.op, args, kwargs)
    yield "", verdict, ours
    if op.get_inplace() is not None and isinstance(sample.input, torch.Tensor):
        verdict, _, ours = judge(op, op.get_inplace(), args, kwargs)
        yield " in place", verdict, ours
    if op.supports_out and native.results:
        for make in (torch.zeros_like, lambda x: x.new_empty(0)):
            outs = tuple(map(make, native.results))
            verdict, _, ours = judge(op, op.op, args, kwargs, out=outs if outs[1:] else outs[0])
            yield " with out=", verdict, ours


def check(name, dtypes_each, inputs_each, seed):
    op, chance = UFUNCS[name], random.Random(f"{seed} {name}")

    def some(items, count):
        return items if count is None else chance.sample(items, min(count, len(items)))

    torch.manual_seed(seed)
    calls, differences, closer = Counter(), [], set()
    dtypes = sorted(op.supported_dtypes("cpu"), key=str)
    for dtype in some(dtypes, dtypes_each):
        label = str(dtype).removeprefix("torch.")
        samples = [*op.sample_inputs("cpu", dtype), *op.reference_inputs("cpu", dtype)]
        for sample in some(samples, inputs_each):
            for form, verdict, ours in forms(op, sample):
                calls.update(calls=1, ran=ours.launches > 0)
                if verdict == "closer":
                    closer.add(label)
                elif verdict != "same":
                    differences.append(f"{name}{form}, {label}, {sample.summary()}: {verdict}")
    for case in op.error_inputs("cpu") if op.error_inputs_func else ():
        sample = case.sample_input
        native, ours = both(op.op, sample.input, *sample.args, **sample.kwargs)
        calls.update(calls=1, errors=native.error is not None)
        if form_of(ours) != form_of(native):
            differences.append(f"{name}: {ours.error} where eager has {native.error}")
    return name, calls, differences, sorted(closer)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", default=sorted(UFUNCS))
    parser.add_argument("--sample", type=int, help="how many of the ops to draw")
    parser.add_argument("--dtypes", type=int, help="how many to draw for each op")
    parser.add_argument("--inputs", type=int, help="how many to draw for each dtype")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.sample:
        options.ops = random.Random(options.seed).sample(options.ops, options.sample)
    each = functools.partial(
        check, dtypes_each=options.dtypes, inputs_each=options.inputs, seed=options.seed
    )
    total, found = Counter(), defaultdict(list, closer={})
    workers = len(os.sched_getaffinity(0))
    with multiprocessing.get_context("fork").Pool(workers, torch.set_num_threads, [1]) as pool:
        checked = tqdm(pool.imap_unordered(each, options.ops), total=len(options.ops), disable=None)
        for name, calls, differences, closer in checked:
            total.update(calls, ops=1)
            for difference in differences:
                print(difference, file=sys.stderr, flush=True)
            found["differ"] += [name] * bool(differences)
            found["never ran"] += [name] * (calls["ran"] == 0)
            found["closer"] |= {name: closer} if closer else {}
    print(json.dumps({**total, **found}, indent=1, sort_keys=True))
    # A sample may draw just the dtypes that are left to PyTorch.
    most_left = total["ops"] / (4 if options.dtypes else 10)
    return bool(found["differ"]) or len(found["never ran"]) > most_left


if __name__ == "__main__":
    sys.exit(main())
