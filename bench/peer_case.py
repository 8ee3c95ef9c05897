"""Reads a problem of tests/cases/cases.py and pdeid's result, for solve_peer.py."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import tomllib
from peer_model import Line, Tensor


@dataclass
class Case:
    """Scaled as in pdeid, but not shifted. `data` is (experiment, t, x, y, z), less the nodes that hold
    values. `found` holds pdeid's law and fields."""

    lines: list[Line]
    times: Tensor
    data: Tensor
    model: dict[str, Any]
    summary: dict[str, Any]
    found: dict[str, Tensor]
    transposed: bool
    duration: float
    side: float
    scale: float


def read_case(folder: Path) -> Case:
    def array(entry: Any) -> Tensor:
        if not isinstance(entry, str):
            return np.array(entry)
        file, _, name = entry.partition(":")
        return scipy.io.loadmat(folder / file)[name] if name else np.load(folder / file)

    problem = tomllib.loads((folder / "problem.toml").read_text())
    grid, experiments = problem["grid"], problem["experiment"]
    transposed = experiments[0]["axes"] == "xt"
    data = np.array([array(one["data"]).T if transposed else array(one["data"]) for one in experiments])
    extents = [np.ptp(array(grid[name])) for name in "xyz" if name in grid]
    walls = grid["boundary"] == "dirichlet"
    lines = [
        Line(
            n - 2 * walls,
            extent / max(extents) / (n - 1),
            "nodes" if walls else grid["boundary"],
            6 - 2 * walls,
        )
        for n, extent in zip(data.shape[2:], extents, strict=True)
    ]
    inner: Any = (..., *[slice(1, -1) if walls else slice(None)] * len(lines))
    times, scale = array(grid["t"]).ravel(), np.nanmax(data) - np.nanmin(data)
    u, f = np.loadtxt(folder / "out" / "reaction.csv", delimiter=",", skiprows=1, usecols=(0, 1)).T
    states = np.array([array(f"out/state_{m}.npy") for m in range(len(data))])
    found = {"u": u / scale, "f": f * np.ptp(times) / scale}
    found["initial"] = (states[..., 0] if transposed else states[:, 0])[inner] / scale
    for name, unit in (("potential", 1), ("source", scale)):
        if name in problem["model"]:
            found[name] = array(f"out/{name}.npy")[inner] * np.ptp(times) / unit
    summary = json.loads((folder / "out" / "summary.json").read_text())
    return Case(
        lines,
        (times - times[0]) / np.ptp(times),
        data[inner] / scale,
        problem["model"],
        summary,
        found,
        transposed,
        np.ptp(times),
        max(extents),
        scale,
    )
