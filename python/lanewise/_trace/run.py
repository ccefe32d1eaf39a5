"""Traces a user's function for one call: gives it stand-ins, and keeps what it did and read."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from lanewise._trace import (
    byte_order,
    lists,
    modes,
    refusals,
    series,
)
from lanewise._trace.formula_watcher import FormulaWatcher
from lanewise._trace.reads import Reads
from lanewise._trace.recording import activating
from lanewise._trace.results import Results
from lanewise._trace.traced import Traced
from lanewise._trace.tracing import Mode, Restart, Tracing
from lanewise._trace.values import Array
from lanewise._trace.watcher import Function


def _run(tracing: Tracing, function: Function, call: Function, names: Sequence[str]) -> Traced:
    reads, watcher = tracing.reads, FormulaWatcher(tracing)
    try:
        with activating(tracing), modes.for_tracing(watcher):
            arguments = [reads.argument(place, name) for place, name in enumerate(names)]
            # Each is read first, so that a call with other types is told apart at once.
            for read in arguments:
                reads.value_of(read)
            given = [watcher.show(read) for read in arguments]
            for x in given:
                if isinstance(x, Array):
                    tracing.step_of(x)
                    x._read = None
            returned = call(given, watcher.show(reads.constant(function, tracing.name)))
            if tracing.refusal is not None:
                raise tracing.refusal
            lists.check_result(tracing, [read.value for read in arguments], returned)
            results = Results(returned)
            byte_order.check("what the function returns", results.values)
            trace, gradients = tracing.finish(results.values, not results.is_single)
    except refusals.HandOver as reason:
        return _handed_over(reads, names, str(reason))
    except Exception as error:
        if not any(series.has_own_arithmetic(read.value) for read in reads.taken):
            raise
        return _handed_over(reads, names, f"pandas can do what a kernel cannot: {error}")
    return Traced(
        trace,
        len(names),
        reads.as_steps(),
        [read.place or 0 for read in tracing.operands],
        _paths(reads),
        rebuild=results.rebuild,
        gradients=gradients,
        heeds_errstate=bool(tracing.arrays) and not tracing.form.is_tensor,
        sets_errstate=tracing.sets_errstate,
        names=series.names_of(tracing, results.values),
    )


def _handed_over(reads: Reads, names: Sequence[str], reason: str) -> Traced:
    return Traced(None, len(names), reads.as_steps(), [], _paths(reads), reason)


def _paths(reads: Reads) -> list[str]:
    return [read.path for read in reads.taken]


def trace(
    name: str,
    function: Function,
    call: Function,
    values: Sequence[object],
    names: Sequence[str],
    unknown: frozenset[int] = frozenset(),
) -> Traced:
    """`call(values, function)` passes each value to its parameter.

    The numbers at the places in `unknown` have their types and not their values.
    """
    mode = Mode(numbers_in_kernel=bool(unknown))
    while True:
        reads = Reads(values)
        reads.unknown = unknown
        try:
            return _run(Tracing(name, reads, mode), function, call, names)
        except Restart as restart:
            mode = dataclasses.replace(mode, **restart.changes)
        except Exception as error:
            refusals.add_line(error, name)
            raise refusals.without_our_frames(error)  # noqa: B904
        finally:
            reads.release()
