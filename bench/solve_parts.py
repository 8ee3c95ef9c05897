"""The parts that time whole fits and whole commands."""

import importlib
import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from bench_rig import HERE, MeasurementError, Record, Rig, Row, figure, judged
from bench_sizes import Sizes, parse_size

NOT_CONVERGED = 3


def summary(folder: Path) -> Record:
    return json.loads((folder / "out" / "summary.json").read_text())


def fit(rig: Rig, folder: Path, *flags: str) -> float:
    """The seconds of the whole command. Only a fit that flags cut short may fail to converge."""
    command = ["fit", f"{folder}/problem.toml", "--out", f"{folder}/out", "--device", rig.device, *flags]
    return rig.timed(rig.programs / "pdeid", *command, statuses=(0, NOT_CONVERGED) if flags else (0,))


def cases(rig: Rig, sizes: Sizes) -> Iterator[Row]:
    sys.path.append(str(HERE.parent / "tests" / "cases"))
    known = importlib.import_module("cases")

    def measure(name: str) -> Record:
        folder = rig.scratch / name
        folder.mkdir()
        truth = known.CASES[name](folder)
        fit(rig, folder)
        ours, errors = summary(folder)["solve_seconds"], known.score(truth, folder / "out")
        if not all(errors[quantity] <= limit for quantity, limit in truth.limits.items()):
            raise MeasurementError(f"the errors {errors} exceed the limits {truth.limits}")
        cells = {
            "pdeid, s": judged(ours, most=rig.on("cuda", 1 if truth.states[0].ndim == 4 else 0.3)),
            "Error in f, %": figure(100 * errors["reaction"], 2),
        }
        try:
            peer = rig.script("solve_peer.py", folder)
        except MeasurementError as error:
            print(f"The peer of {name} failed: {error}", file=sys.stderr)
            return cells | {"Peer, s": "failed"}
        return cells | {
            "Peer, s": figure(peer["seconds"]),
            "Its compiling, s": figure(peer["compile_seconds"], 2),
            "Its error in f, %": figure(100 * known.score(truth, folder / "peer")["reaction"], 2),
            "Ratio, without compiling": figure(peer["seconds"] / ours, 2),
        }

    for name in sizes.cases or known.CASES:
        yield Row("cases", name, partial(measure, name))


def solved(rig: Rig, scenario: str, **most: float | None) -> Record:
    run = json.loads(rig.tool("solve", scenario))
    return {
        "Points": figure(run["points"]),
        "Iterations": f"{run['iterations']:,}" + ("" if run["converged"] else ", not converged"),
        "Seconds": judged(run["seconds"], most=most.get("seconds")),
        "Error in f, %": judged(100 * run["law_error"], most=most.get("error")),
        "Bytes a point": judged(run["peak_bytes"] / run["points"], most=most.get("bytes")),
        "Peak, GB": figure(run["peak_bytes"] / 1e9),
        "Peak of the host, GB": figure(run["peak_host_bytes"] / 1e9),
    }


def solve(rig: Rig, sizes: Sizes) -> Iterator[Row]:
    measure = partial(solved, rig, sizes.solve, seconds=rig.on("cuda", 5), error=0.5)
    yield Row("solves", f"{sizes.solve}, default", measure)


def largest_landweber(rig: Rig, sizes: Sizes) -> Iterator[Row]:
    measure = partial(solved, rig, f"{sizes.largest_landweber},landweber,iterations=2000", bytes=28)
    yield Row("solves", f"{sizes.largest_landweber}, Landweber", measure)


def largest_tikhonov(rig: Rig, sizes: Sizes) -> Iterator[Row]:
    measure = partial(solved, rig, sizes.largest_tikhonov, bytes=64)
    yield Row("solves", f"{sizes.largest_tikhonov}, Tikhonov", measure)


def repeats(rig: Rig, sizes: Sizes) -> Iterator[Row]:
    def measure(scenario: str) -> Record:
        first, second = (json.loads(rig.tool("solve", scenario))["fingerprint"] for _ in range(2))
        if first != second:
            raise MeasurementError("two runs gave different bits")
        return {"The law and the state in two processes": "The same bits"}

    yield Row("repeats", f"{sizes.repeat}, Tikhonov", partial(measure, sizes.repeat))
    yield Row(
        "repeats", f"{sizes.repeat}, Landweber", partial(measure, f"{sizes.repeat},landweber,iterations=200")
    )


def write_problem(rig: Rig, size: str) -> Path:
    """The problem of `pdeid_bench solve`, as files."""
    shape, steps, _ = parse_size(size)
    folder, names = rig.scratch / size, "xyz"[: len(shape)]
    folder.mkdir()
    np.save(folder / "u.npy", np.frombuffer(rig.tool("data", size), "f4").reshape(steps + 1, *shape))
    grid = "".join(f"{name} = [0, {1 - 1 / n}]\n" for name, n in zip(names, shape, strict=True))
    (folder / "problem.toml").write_text(
        f'[grid]\nt = [0, 1]\n{grid}boundary = "periodic"\n[model]\ndiffusion = 0.01\n'
        f'[[experiment]]\ndata = "u.npy"\naxes = "t{names}"\n'
    )
    return folder


def commands(rig: Rig, sizes: Sizes) -> Iterator[Row]:
    """Each phase is the difference between two commands that stop before it and after it."""

    def measure(size: str) -> Record:
        folder, pdeid = write_problem(rig, size), rig.programs / "pdeid"
        started = min(rig.timed(pdeid, "--version") for _ in range(3))
        fit(rig, folder, "--max-iterations", "0")
        set_up = summary(folder)["solve_seconds"]
        whole = fit(rig, folder)
        solving = summary(folder)["solve_seconds"] - set_up
        phases = {
            "Start-up, s": started,
            "Set-up": set_up,
            "Solve": solving,
            "Reading and writing": whole - started - set_up - solving,
        }
        cells = {name: figure(max(seconds, 0), 2) for name, seconds in phases.items()}
        return cells | {"The rest over the solve": judged((whole - solving) / max(solving, 1e-6), most=1)}

    for size in sizes.commands:
        yield Row("commands", size, partial(measure, size))
