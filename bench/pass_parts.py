"""The parts that time single passes."""

import functools
import math
from collections.abc import Iterator
from functools import partial

from bench_rig import Record, Rig, Row, figure, judged, sound
from bench_sizes import Sizes, parse_size

BOUND_BY_MEMORY = ("residual", "adjoint", "copy_and_time_solve")
# Arithmetic at a point, roughly from the formulas: a fixed part, a part for each axis, and transforms.
OPERATIONS = {
    "copy": (0, 0, 0),
    "residual": (24, 10, 0),
    "linearised": (36, 10, 0),
    "transforms": (0, 0, 2),
    "weigh": (4, 0, 0),
    "adjoint": (60, 0, 0),
    "copy_and_time_solve": (40, 0, 0),
    "update": (8, 0, 0),
    "combine": (3, 0, 0),
    "product": (2, 0, 0),
    "project": (4, 0, 0),
    "sketch": (4, 0, 0),
    "sparse_product": (6, 0, 0),
    "compare": (6, 0, 0),
    "compare_counts": (40, 0, 0),
    "extremes": (2, 0, 0),
    "confine": (9, 0, 0),
    "restrain": (4, 0, 0),
    "steepness": (14, 4, 0),
    "flatten": (11, 10, 0),
    "copy_and_time_norm": (18, 0, 0),
    "network_all": (7200, 0, 0),
    "differentiate": (9, 0, 0),
    "kirchhoff": (10, 0, 0),
    "transport": (3, 20, 0),
    "transport_adjoint": (3, 22, 0),
    "medium": (6, 36, 0),
    "medium_adjoint": (6, 27, 0),
    "react_table": (55, 0, 0),
    "react_table_adjoint": (130, 0, 0),
    "react_network": (2200, 0, 0),
    "react_network_adjoint": (3300, 0, 0),
    "iteration": (136, 10, 4),
}


def passes(rig: Rig, sizes: Sizes) -> Iterator[Row]:
    @functools.cache
    def timings() -> tuple[dict[str, Record], dict[str, Record], Record]:
        return (
            rig.passes(sizes.passes, "|".join(OPERATIONS)),
            rig.passes(f"{sizes.passes},plateaus", "|".join(BOUND_BY_MEMORY)),
            rig.script("peers.py", "peak"),
        )

    def measure(name: str) -> Record:
        smooth, plateaus, peaks = timings()
        run, least = sound(smooth[name]), 80 if name in BOUND_BY_MEMORY else None
        cells: Record = {
            f"ps a point at {sizes.passes}": figure(run["ps_a_point"]),
            "GB/s": figure(run["bytes_a_second"] / 1e9),
            "% of copy": judged(run["percent_of_copy"], least=least),
            "On plateaus": judged(sound(plateaus[name])["percent_of_copy"], least=least) if least else "",
        }
        axes = parse_size(sizes.passes).shape
        # At these sizes a GPU multiplies by dense matrices, and the CPU takes an FFT between two blends.
        transform = sum(2 * n if rig.device == "cuda" else 2.5 * math.log2(n) + 6 for n in axes)
        fixed, for_each_axis, transforms = OPERATIONS[name]
        cells["raw"] = {
            "operations": 1e12
            * (fixed + for_each_axis * len(axes) + transforms * transform)
            / run["ps_a_point"],
            "bytes": run["bytes_a_second"],
            "copy": 100 * run["bytes_a_second"] / run["percent_of_copy"],
            "peaks": peaks,
        }
        return cells

    for name in OPERATIONS:
        yield Row("passes", name, partial(measure, name))


def network(rig: Rig, sizes: Sizes) -> Iterator[Row]:
    def measure() -> Record:
        ours = rig.median_pass(sizes.network, "network_all")["ps_a_point"]
        theirs = (
            1e12
            * rig.script("peers.py", "network", sizes.network)["seconds"]
            / parse_size(sizes.network).points
        )
        return {
            "pdeid, ps a point": figure(ours),
            "JAX, ps a point": figure(theirs),
            "Ratio": judged(theirs / ours, least=4),
        }

    yield Row("network", sizes.network, measure)
