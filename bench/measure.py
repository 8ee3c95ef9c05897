#!/usr/bin/env python3
"""Measures pdeid and its peers, and judges each figure against its target.

Each row is printed and appended to the results file as soon as it is known. The status is 1 if a row could
not be measured or an answer was wrong. A missed target is listed, but is a result.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import iteration_parts
import pass_parts
import solve_parts
import term_parts
from bench_rig import HERE, Record, Rig
from bench_sizes import SIZES

PARTS = {
    part.__name__: part
    for part in (
        iteration_parts.iterates,
        iteration_parts.small,
        iteration_parts.large,
        iteration_parts.torch,
        pass_parts.passes,
        iteration_parts.untuned,
        iteration_parts.variations,
        pass_parts.network,
        iteration_parts.growth,
        term_parts.terms,
        solve_parts.solve,
        solve_parts.repeats,
        solve_parts.commands,
        solve_parts.largest_landweber,
        solve_parts.largest_tikhonov,
        solve_parts.cases,
    )
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; the default is all"
    )
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--sizes", choices=SIZES, help="the default is small on a CPU and full on a GPU")
    parser.add_argument(
        "--build", type=Path, default=HERE.parent / "build", help="the folder that holds bin/"
    )
    parser.add_argument("--results", type=Path, help="the default is results.jsonl in the build folder")
    parser.add_argument(
        "--seconds", type=float, default=86400, help="give up on what remains after this long"
    )
    parser.add_argument("--write", action="store_true", help="put this run's tables into docs/performance.md")
    chosen = parser.parse_args()
    if unknown := set(chosen.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    return chosen


def described(record: Record) -> str:
    cells = "; ".join(f"{column}: {cell}" for column, cell in record.get("cells", {}).items() if cell != "")
    return f"{record['table']} | {record['row']} | {record.get('failure', cells)}"


def main() -> None:
    chosen = arguments()
    if chosen.write:
        # Matplotlib is needed for this alone, and its absence should not show only at the end.
        import report
    sizes = SIZES[chosen.sizes or ("full" if chosen.device == "cuda" else "small")]
    records = []
    with tempfile.TemporaryDirectory() as scratch:
        rig = Rig(chosen.build.resolve() / "bin", chosen.device, Path(scratch), chosen.seconds, sizes.rounds)
        for part in chosen.parts or PARTS:
            began = time.monotonic()
            for row in PARTS[part](rig, sizes):
                records.append(rig.record(row))
                print(described(records[-1]), flush=True)
                with (chosen.results or chosen.build / "results.jsonl").open("a") as results:
                    print(json.dumps(records[-1]), file=results)
            print(f"-- {part} took {time.monotonic() - began:.0f} s", flush=True)
    if chosen.write:
        report.write(records)
    failed = [record for record in records if "failure" in record]
    missed = [record for record in records if "**missed**" in described(record)]
    for title, listed in (("Missed a target", missed), ("Failed", failed)):
        if listed:
            print(f"{title}:", "; ".join(f"{record['table']} {record['row']}" for record in listed))
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
