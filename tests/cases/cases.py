#!/usr/bin/env python3
"""Acceptance cases with known answers (needs numpy and scipy).

  cases.py make DIR [NAME ...]                 write each case's problem.toml and data under DIR/NAME
  cases.py run DIR PDEID [NAME ...] [-- FLAGS] also run `PDEID fit` on each, and score it

Every case runs on default settings. Errors are relative L2 errors. The reaction's is taken between the
1% and 99% quantiles of the true state, after removing what an unknown source or potential can absorb.
NOISE_SEED draws other noise: one draw may miss a limit by chance, but the median over draws should not.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import scipy.io
from simulate import Box, simulate

DATA = Path(__file__).resolve().parents[2] / "examples"
SEED = int(os.environ.get("NOISE_SEED", 1))
CASES = {}


@dataclass
class Truth:
    reaction: Callable
    states: list
    limits: dict
    diffusion: float
    fields: dict = field(default_factory=dict)


def case(make):
    CASES[make.__name__] = make
    return make


def synthetic(
    folder,
    box,
    times,
    diffusion,
    reaction,
    starts,
    noise,
    limits,
    *,
    fit_diffusion=False,
    potential=None,
    source=None,
    known=None,
    seen=1.0,
):
    """Simulate, add noise of `noise` standard deviations of the state, keep the share `seen`, and save."""
    fields = {
        name: value for name, value in (("potential", potential), ("source", source)) if value is not None
    }
    formula, known_rate = known or (None, lambda u: 0)

    def rate(u):
        return reaction(u) - known_rate(u) - fields.get("potential", 0) * u + fields.get("source", 0)

    states = [simulate(box, diffusion, rate, start, times) for start in starts]
    rng, names = np.random.default_rng(SEED), "xyz"[: len(box.shape)]
    np.save(folder / "t.npy", times)
    lines = ["[grid]", 't = "t.npy"']
    lines += [
        f"{name} = [{box.axis(n)[0]}, {box.axis(n)[-1]}]" for name, n in zip(names, box.shape, strict=False)
    ]
    lines += [f'boundary = "{box.boundary}"'] + ['centering = "cell"'] * (box.boundary == "neumann")
    lines += ["boundary_value = 0"] * (box.boundary == "dirichlet")
    lines += ["", "[model]", 'diffusion = "unknown"' if fit_diffusion else f"diffusion = {diffusion}"]
    lines += [f'{name} = "unknown"' for name in fields] + [f'known_sink = "{formula}"'] * bool(formula)
    for m, state in enumerate(states):
        data = state + noise * np.std(states) * rng.standard_normal(state.shape)
        np.save(folder / f"u{m}.npy", np.where(rng.random(state.shape) < seen, data, np.nan))
        lines += ["", "[[experiment]]", f'data = "u{m}.npy"', f'axes = "t{names}"']
    (folder / "problem.toml").write_text("\n".join(lines) + "\n")
    return Truth(reaction, states, limits, diffusion, fields)


def bump(box, centre, width):
    return np.exp(-sum((x - c) ** 2 for x, c in zip(box.mesh, centre, strict=False)) / width**2)


def sines(box, *waves):
    return np.prod([np.sin(np.pi * k * x) for k, x in zip(waves, box.mesh, strict=False)], axis=0)


@case
def cubic_1d(folder):
    box = Box((65,), 1.0, "dirichlet")
    starts = [1.5 * sines(box, 1), 0.5 * sines(box, 2) - 1.2 * sines(box, 1)]
    return synthetic(
        folder,
        box,
        np.linspace(0, 0.1, 51),
        1.0,
        lambda u: 20 * u * (1 - u * u),
        starts,
        0.01,
        {"reaction": 0.015, "state": 0.0015},
    )


@case
def oscillating_1d(folder):
    box = Box((129,), 1.0, "dirichlet")
    starts = [1.2 * sines(box, 1), -1.2 * sines(box, 1), sines(box, 2)]
    return synthetic(
        folder,
        box,
        np.linspace(0, 1, 101),
        0.1,
        lambda u: 0.5 * np.sin(3 * np.pi * u),
        starts,
        0.01,
        {"reaction": 0.013, "state": 0.001},
    )


@case
def allee_2d(folder):
    """Micrometres, hours and cells per square micrometre; seven snapshots at uneven times."""
    box, capacity = Box((64, 64), 2000.0, "neumann"), 1.7e-3
    return synthetic(
        folder,
        box,
        np.array([0.0, 4, 10, 18, 24, 36, 48]),
        600.0,
        lambda u: 0.25 * u * (1 - u / capacity) * (u / capacity - 0.2),
        [box.random_field(2, 3, 0, capacity)],
        0.05,
        {"reaction": 0.008, "diffusion": 0.012, "state": 0.004},
        fit_diffusion=True,
    )


@case
def gaps_2d(folder):
    """Four samples in five are missing."""
    box = Box((64, 48), 10.0, "periodic")
    return synthetic(
        folder,
        box,
        np.linspace(0, 2, 33),
        0.05,
        lambda u: 2 * u**4 / (1 + u**4) - u,
        [box.random_field(3, 2, 0, 2.5)],
        0.05,
        {"reaction": 0.012, "diffusion": 0.02, "state": 0.007},
        fit_diffusion=True,
        seen=0.2,
    )


@case
def source_2d(folder):
    box = Box((49, 49), 1.0, "dirichlet")
    source = 3 * bump(box, (0.35, 0.4), 0.12) - 2 * bump(box, (0.65, 0.6), 0.1)
    starts = [2 * sines(box, 1, 1), -2 * sines(box, 1, 1)]
    return synthetic(
        folder,
        box,
        np.linspace(0, 1, 33),
        0.02,
        lambda u: 2 * np.sin(2 * u),
        starts,
        0.02,
        {"reaction": 0.005, "source": 0.15, "state": 0.0035},
        source=source,
    )


@case
def potential_1d(folder):
    """Three experiments share an unknown potential and source; part of the law is known."""
    box = Box((129,), 1.0, "dirichlet")
    starts = [2 * sines(box, 1), -2 * sines(box, 1), 1.5 * sines(box, 2)]
    return synthetic(
        folder,
        box,
        np.linspace(0, 1, 101),
        0.02,
        lambda u: 2 * np.tanh(2 * u),
        starts,
        0.01,
        {"reaction": 0.007, "potential": 0.025, "source": 0.035, "state": 0.0012},
        potential=2 * bump(box, (0.4,), 0.12),
        source=bump(box, (0.6,), 0.1),
        known=("0.5*u^3", lambda u: 0.5 * u**3),
    )


@case
def bistable_3d(folder):
    box = Box((32, 32, 32), 1.0, "periodic")
    return synthetic(
        folder,
        box,
        np.linspace(0, 1, 6),
        0.002,
        lambda u: 3 * (u - u**3),
        [box.random_field(4, 1.5, -1.3, 1.3)],
        0.1,
        {"reaction": 0.009, "diffusion": 0.008, "state": 0.018},
        fit_diffusion=True,
    )


def allen_cahn_case(folder, noise, limits):
    shutil.copyfile(DATA / "allen_cahn" / "AC.mat", folder / "AC.mat")
    state, data = scipy.io.loadmat(folder / "AC.mat")["uu"], "AC.mat:uu"
    if noise:
        data = "noisy.npy"
        np.save(
            folder / data,
            state + noise * state.std() * np.random.default_rng(SEED).standard_normal(state.shape),
        )
    (folder / "problem.toml").write_text(
        '[grid]\nt = "AC.mat:tt"\nx = "AC.mat:x"\nboundary = "periodic"\n\n[model]\ndiffusion = "unknown"\n\n'
        f'[[experiment]]\ndata = "{data}"\naxes = "xt"\n'
    )
    return Truth(lambda u: 5 * (u - u**3), [state], limits, 1e-4)


@case
def allen_cahn(folder):
    return allen_cahn_case(folder, 0, {"reaction": 0.0003, "diffusion": 0.0025})


@case
def allen_cahn_noisy(folder):
    """At this noise the data barely determine the diffusion, so it has no limit: its interval must say so."""
    return allen_cahn_case(folder, 0.2, {"reaction": 0.02, "state": 0.016})


@case
def chafee_infante(folder):
    for part in ("CI", "t", "x"):
        shutil.copyfile(DATA / "chafee_infante" / f"chafee_infante_{part}.npy", folder / f"{part}.npy")
    (folder / "problem.toml").write_text(
        '[grid]\nt = "t.npy"\nx = "x.npy"\nboundary = "dirichlet"\n\n[model]\ndiffusion = "unknown"\n\n'
        '[[experiment]]\ndata = "CI.npy"\naxes = "xt"\n'
    )
    return Truth(
        lambda u: u**3 - u, [np.load(folder / "CI.npy")], {"reaction": 0.015, "diffusion": 0.02}, 1.0
    )


def relative(error, reference):
    return float(np.linalg.norm(error) / np.linalg.norm(reference))


def score(truth, out):
    """The errors of the result in folder `out`, by the names that limits use."""
    table = np.genfromtxt(out / "reaction.csv", delimiter=",", names=True)
    u = np.linspace(*np.quantile(truth.states, [0.01, 0.99]), 400)
    miss = np.interp(u, table["u"], table["f"]) - truth.reaction(u)
    shapes = {"source": np.ones_like(u), "potential": u}
    errors = {}
    if truth.fields:
        gauge = np.stack([shapes[name] for name in truth.fields], axis=1)
        weights = np.linalg.lstsq(gauge, miss, rcond=None)[0]
        miss = miss - gauge @ weights
        for (name, value), weight in zip(truth.fields.items(), weights, strict=False):
            found = np.load(out / f"{name}.npy") + (weight if name == "source" else -weight)
            inner = tuple(slice(n // 10, -(n // 10)) for n in value.shape)
            errors[name] = relative((found - value)[inner], value[inner])
    errors["reaction"] = relative(miss, truth.reaction(u))
    errors["diffusion"] = abs(
        json.loads((out / "summary.json").read_text())["diffusion"] / truth.diffusion - 1
    )
    states = np.array([np.load(out / f"state_{m}.npy") for m in range(len(truth.states))])
    errors["state"] = relative(states - truth.states, truth.states)
    return errors


def run(folder, truth, program, flags):
    shutil.rmtree(folder / "out", ignore_errors=True)
    start = time.perf_counter()
    done = subprocess.run(
        [program, "fit", folder / "problem.toml", "--out", folder / "out", *flags],
        capture_output=True,
        text=True,
    )
    seconds = time.perf_counter() - start
    if done.returncode:
        print(f"FAIL {folder.name}: exit {done.returncode}: {done.stderr.strip()[-200:]}")
        return False
    errors = score(truth, folder / "out")
    passed = all(errors[name] <= limit for name, limit in truth.limits.items())
    figures = ", ".join(
        f"{name} {errors[name]:.2%} (limit {limit:.2%})" for name, limit in truth.limits.items()
    )
    print(f"{'ok  ' if passed else 'FAIL'} {folder.name}: {figures}, {seconds:.1f} s", flush=True)
    return passed


def main(cases):
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    words, flags = words[:split], words[split + 1 :]
    if len(words) < 2 or words[0] not in ("make", "run"):
        sys.exit(__doc__)
    program = words.pop(2) if words[0] == "run" else None
    results = []
    for name in words[2:] or cases:
        folder = Path(words[1]) / name
        folder.mkdir(parents=True, exist_ok=True)
        truth = cases[name](folder)
        if program:
            results.append(run(folder, truth, program, flags))
    if program:
        print(f"{sum(results)} passed, {len(results) - sum(results)} failed")
    sys.exit(not all(results))


if __name__ == "__main__":
    main(CASES)
