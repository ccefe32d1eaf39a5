"""Runs the benchmark, prints its tables, and writes them with their charts."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from bench import (
    array_code,
    autograd,
    deploying,
    functions,
    fusing,
    jobs_report,
    launcher,
    lookups,
    monte_carlo,
    overhead,
    program_survey,
    pytorch_report,
    reductions,
    report,
    scaling,
    special,
    stages,
    survey_report,
    sweeps,
    throughput,
)
from bench.cases import CASES, Case

#: Markdown, by title.
Sections = dict[str, str]


def _fixed_cases(cases: list[Case], threads: int, rounds: int, output: Path) -> Sections:
    results = []
    for case in cases:
        print(f"timing {case.title}", file=sys.stderr)
        results.append(throughput.measure(case, threads, rounds))
    report.draw(results, output / "results.png")
    return {
        "Throughput": report.ratios(results) + "\n" + report.times(results),
        "Bandwidth": report.bandwidth(results),
    }


def _overheads(rounds: int) -> Sections:
    extra = overhead.outer_sum_extra_bytes() // 1024
    return {
        "Memory": f"`(4096, 1) + (1, 4096)` takes {extra} KiB beyond its 64 MiB output.\n",
        "Host time of a 16-element add": report.host(overhead.host_times(rounds)),
        "First call": report.first_calls(overhead.first_call_times(min(rounds, 7))),
    }


def _elementary(rounds: int) -> Sections:
    title = f"Elementary functions of {functions.ELEMENTS:,} elements"
    return {title: report.elementary(functions.DTYPES, functions.ratios(min(rounds, 7)))}


def _programs(rounds: int) -> Sections:
    steps = {
        f"{least:,} to {most:,}": launcher.adamw_times(least, most, rounds)
        for least, most in launcher.SIZES.values()
    }
    return {
        f"An AdamW step over {launcher.TENSORS} tensors": report.optimiser(steps),
        "Submits": report.submits(
            launcher.submit_times(rounds),
            launcher.kernel_times(rounds),
            *launcher.growth_and_idle(),
        ),
    }


def _parts(options: argparse.Namespace, threads: int) -> dict[str, Callable[[], Sections]]:
    """All but the fixed cases, by the names that `--only` looks in."""
    rounds, output = options.rounds, options.output
    return {
        "whole jobs": lambda: {"Whole PyTorch jobs": jobs_report.section(rounds)},
        "random cases": lambda: {
            "Random cases": survey_report.section(options.seed, options.cases, output)
        },
        "drawn programs": lambda: {"Drawn programs": program_survey.section()},
        "array code": lambda: {"Array code under `lw.fuse`": array_code.section(rounds)},
        "time steps": lambda: {"20 Jacobi steps on 4096 by 4096 float64": sweeps.section(rounds)},
        "scaling": lambda: {"Scaling": scaling.section(rounds)},
        "overheads": lambda: _overheads(rounds),
        "elementary functions": lambda: _elementary(rounds),
        "special functions": lambda: {"Special functions": special.section(rounds)},
        "hoisted stages": lambda: {"Costly work on broadcast inputs": stages.section(rounds)},
        "fused reductions": lambda: {"Fused reductions": reductions.fused_section(rounds)},
        "plain reductions": lambda: {"Plain reductions": reductions.plain_section(rounds)},
        "lookups": lambda: {"A table of 256 bytes on a 4K image": lookups.section(rounds)},
        "Monte Carlo": lambda: {"A Monte Carlo option price": monte_carlo.section(rounds)},
        "prepared programs": lambda: _programs(rounds),
        "autograd": lambda: {"Under autograd": autograd.section(rounds)},
        "the fuser": lambda: {"The fuser": fusing.section(rounds)},
        "PyTorch under enable": lambda: {
            "PyTorch under `enable()`": pytorch_report.enable_section(rounds, output)
        },
        "draws and reductions under enable": lambda: {
            "Draws and reductions under `enable()`": pytorch_report.other_calls_section(rounds)
        },
        "distilgpt2 under the compile backend": lambda: {
            "distilgpt2 under the compile backend": pytorch_report.model_section(rounds)
        },
        "starting a process": lambda: {"Starting a process": deploying.start_section(rounds)},
        "pandas": lambda: {"pandas": deploying.series_section(rounds)},
        "Dask": lambda: {"Dask": deploying.dask_section(rounds, threads)},
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--rounds", type=int, default=21, help="turns that each library takes")
    parser.add_argument("--only", default="", help="run just the parts whose title has this text")
    parser.add_argument("--seed", type=int, default=survey_report.SEED, help="of the random cases")
    parser.add_argument("--cases", type=int, default=survey_report.CASES, help="how many of them")
    parser.add_argument("--output", type=Path, default=Path("build/bench"), help="a folder")
    options = parser.parse_args()
    if min(options.rounds, options.cases) < 1:
        parser.error("--rounds and --cases must be at least 1")
    threads = throughput.share_threads()
    cases = [case for case in CASES if options.only in case.title]
    parts = {name: part for name, part in _parts(options, threads).items() if options.only in name}
    if not cases and not parts:
        parser.error(f"no part has '{options.only}' in its title")
    options.output.mkdir(parents=True, exist_ok=True)

    with (options.output / "results.md").open("w") as results:

        def add(sections: Sections) -> None:
            for title, body in sections.items():
                for file in (sys.stdout, results):
                    print(f"## {title}\n\n{body}", file=file, flush=True)

        add({"Machine": report.machine(threads)})
        if cases:
            add(_fixed_cases(cases, threads, options.rounds, options.output))
        for name, part in parts.items():
            print(f"timing {name}", file=sys.stderr)
            add(part())
    print(f"Wrote the results in {options.output}")


main()
