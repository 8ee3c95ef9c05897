"""The parts that time Landweber iterations."""

import importlib.util
import math
from collections.abc import Iterator
from functools import partial

from bench_rig import MeasurementError, Record, Rig, Row, figure, judged
from bench_sizes import Sizes, parse_size

# For a size: the most ps a point, the most µs, and the least ratio to the given peer.
TARGETS: dict[str, dict[str, dict[str, float]]] = {
    "cuda": {
        "512x512x256": {"ps": 30, "ratio": 25},
        "128x128x128x32": {"ps": 30, "ratio": 25},
        "128x128x64": {"ratio": 12},
        "63x50": {"µs": 12},
    },
    "cpu": {"128x128x64": {"ratio": 3}},
}
FACES = ("dirichlet", "nodes", "free", "neumann", "periodic", "mixed")


def frameworks() -> list[str]:
    return ["jax"] + ["torch"] * bool(importlib.util.find_spec("torch"))


def iterates(rig: Rig, _: Sizes) -> Iterator[Row]:
    def measure(framework: str, size: str, *ways: str) -> Record:
        dump = rig.scratch / "iterates.json"
        dump.write_bytes(rig.tool("iterates", f"{size},order=2"))
        found = rig.script("peers.py", "check", framework, dump, *ways)
        if not found["difference"] < 1e-7:
            raise MeasurementError(f"the iterates differ by {found['difference']} of their change")
        return {"Iterations": found["iterations"], "Largest difference": f"{found['difference']:.0e}"}

    for framework in frameworks():
        yield Row("iterates", f"{framework}, 12x9x6, every way", partial(measure, framework, "12x9x6", "all"))
    yield Row("iterates", "jax, 9x8x10x4", partial(measure, "jax", "9x8x10x4"))


def against_peers(rig: Rig, sizes: Sizes, framework: str, size: str) -> Record:
    ours, targets = rig.iteration(size), TARGETS[rig.device].get(size, {})
    # On a CPU, the network at every point takes many times as long as the table once the grid is not small.
    modes = ["table"] + ["direct"] * (rig.device == "cuda" or parse_size(size).points < 1e5)
    given = rig.script("peers.py", "given", framework.replace("torch", "torch-compile"), size, *modes)
    best = rig.script("peers.py", "best", framework, size, *sizes.peer_choices)
    # Whichever peer is faster is the best.
    fastest = min(best["seconds"], given["seconds"])
    return {
        "pdeid, µs": judged(1e6 * ours["seconds"], most=targets.get("µs")),
        "ps a point": judged(ours["ps_a_point"], most=targets.get("ps")),
        "Given peer, µs": f"{figure(1e6 * given['seconds'])} ({given['way']})",
        "Ratio to the given": judged(given["seconds"] / ours["seconds"], least=targets.get("ratio")),
        "Tuned peer, µs": figure(1e6 * best["seconds"]),
        "Ratio to the best": figure(fastest / ours["seconds"]),
        "raw": {"given": given, "best": best},
    }


def peer_rows(rig: Rig, sizes: Sizes, framework: str, chosen: list[str]) -> Iterator[Row]:
    title = {"jax": "JAX", "torch": "PyTorch"}[framework]
    for size in chosen if framework in frameworks() else []:
        yield Row("landweber", f"{size}, {title}", partial(against_peers, rig, sizes, framework, size))


def large(rig: Rig, sizes: Sizes) -> Iterator[Row]:
    return peer_rows(rig, sizes, "jax", sizes.large)


def small(rig: Rig, sizes: Sizes) -> Iterator[Row]:
    return peer_rows(rig, sizes, "jax", sizes.small)


def torch(rig: Rig, sizes: Sizes) -> Iterator[Row]:
    return peer_rows(rig, sizes, "torch", sizes.large[:1])


def relative(rig: Rig, scenario: str, reference: str, most: float, precision: str = "float32") -> Record:
    ps, ratio = rig.compared(scenario, reference, precision)
    return {"ps a point": figure(ps), "Compared with": reference, "Ratio": judged(ratio, most=most)}


def untuned(rig: Rig, sizes: Sizes) -> Iterator[Row]:
    def measure(faces: str) -> Record:
        return {
            f"{size} over {sizes.reference}": judged(
                rig.compared(f"{size},{faces}", sizes.reference)[1], most=1.5
            )
            for size in sizes.untuned
        }

    for faces in FACES:
        yield Row("untuned", faces, partial(measure, faces))


def variations(rig: Rig, sizes: Sizes) -> Iterator[Row]:
    base = sizes.reference
    yield Row("variations", "A network of 4 × 128", partial(relative, rig, f"{base},deep", base, 1.1))
    yield Row("variations", "float64", partial(relative, rig, base, base, 4, "float64"))
    yield Row("variations", "Plateaus", partial(relative, rig, f"{base},plateaus", base, 1.5))
    yield Row("variations", sizes.batch, partial(relative, rig, sizes.batch, base, 1.5))


def growth(rig: Rig, sizes: Sizes) -> Iterator[Row]:
    for first, *others in sizes.growth:
        for scenario in others:
            most = math.log(parse_size(scenario).shape[0], parse_size(first).shape[0])
            yield Row("growth", scenario, partial(relative, rig, scenario, first, most))
