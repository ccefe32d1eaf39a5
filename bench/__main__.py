"""Runs the benchmark, prints its tables, and writes them with a chart."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from bench import deploying, functions, launcher, overhead, pytorch_report, report, throughput
from bench.cases import CASES


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--rounds", type=int, default=21, help="turns that each library takes")
    parser.add_argument("--only", default="", help="run just the cases whose title has this text")
    parser.add_argument("--output", type=Path, default=Path("build/bench"), help="a folder")
    options = parser.parse_args()
    cases = [case for case in CASES if options.only in case.title]
    programs = options.only in "prepared programs"
    elementary = options.only in "elementary functions"
    enable = options.only in "PyTorch under enable"
    backend = options.only in "distilgpt2 under the compile backend"
    starting = options.only in "starting a process"
    lazy = options.only in "Dask"
    if not (cases or programs or elementary or enable or backend or starting or lazy):
        parser.error(f"no case has '{options.only}' in its title")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    options.output.mkdir(parents=True, exist_ok=True)

    threads = throughput.share_threads()
    results = []
    for case in cases:
        print(f"timing {case.title}", file=sys.stderr)
        results.append(throughput.measure(case, threads, options.rounds))
    sections = {"Machine": report.machine(threads)}
    if results:
        sections["Throughput"] = report.ratios(results) + "\n" + report.times(results)
        sections["Bandwidth"] = report.bandwidth(results)
        report.draw(results, options.output / "results.png")
    if not options.only:
        print("timing small calls and first calls", file=sys.stderr)
        extra = overhead.outer_sum_extra_bytes() // 1024
        sections |= {
            "Memory": f"`(4096, 1) + (1, 4096)` takes {extra} KiB beyond its 64 MiB output.\n",
            "Host time of a 16-element add": report.host(overhead.host_times(options.rounds)),
            "First call": report.first_calls(overhead.first_call_times(min(options.rounds, 7))),
        }
    if elementary:
        print("timing elementary functions", file=sys.stderr)
        ratios = functions.ratios(min(options.rounds, 7))
        title = f"Elementary functions of {functions.ELEMENTS:,} elements"
        sections[title] = report.elementary(functions.DTYPES, ratios)
    if programs:
        print("timing prepared programs", file=sys.stderr)
        steps = {
            f"{least:,} to {most:,}": launcher.adamw_times(least, most, options.rounds)
            for least, most in launcher.SIZES.values()
        }
        sections[f"An AdamW step over {launcher.TENSORS} tensors"] = report.optimiser(steps)
        sections["Submits"] = report.submits(
            launcher.submit_times(options.rounds),
            launcher.kernel_times(options.rounds),
            *launcher.growth_and_idle(),
        )
    if enable:
        title = "PyTorch under `enable()`"
        sections[title] = pytorch_report.enable_section(options.rounds, options.output)
    if backend:
        sections["distilgpt2 under the compile backend"] = pytorch_report.model_section(
            options.rounds
        )
    if starting:
        sections["Starting a process"] = deploying.start_section(options.rounds)
    if lazy:
        sections["Dask"] = deploying.dask_section(options.rounds, threads)

    text = "\n".join(f"## {title}\n\n{body}" for title, body in sections.items())
    (options.output / "results.md").write_text(text)
    print(f"{text}\nWrote the results in {options.output}")


main()
