#!/usr/bin/env python3
"""How often the 95% band and interval hold the truth, over many draws of white and of correlated noise.

bands.py DIR PDEID [DRAWS]
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from cases import synthetic
from hard import growth
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter
from simulate import Box

RING = Box((96,), 10.0, "periodic")
PROBLEMS = {
    "cubic": lambda folder: growth(folder, 0, {}),
    "hill": lambda folder: synthetic(
        folder,
        RING,
        np.linspace(0, 2, 25),
        0.05,
        lambda u: 2 * u**4 / (1 + u**4) - u,
        [RING.random_field(3, 2, 0, 2.5)],
        0,
        {},
        fit_diffusion=True,
    ),
}


def draw_noise(kind, shape, seed):
    """Blurred by 1.5 samples in space, or keeping 0.6 of itself from frame to frame, or both."""
    noise = np.random.default_rng(seed).standard_normal((shape[0] + 30, shape[1] + 30))
    if kind in ("space", "both"):
        noise = gaussian_filter1d(noise, 1.5, axis=1)
    if kind in ("time", "both"):
        noise = lfilter([1], [1, -0.6], noise, axis=0)
    return noise[20:-10, 20:-10] / noise.std()


def covered(folder, program, truth):
    """The share of the law that the band holds, and whether the interval holds the diffusion."""
    subprocess.run(
        [program, "fit", folder / "problem.toml", "--out", folder / "out"], capture_output=True, check=True
    )
    table = np.genfromtxt(folder / "out" / "reaction.csv", delimiter=",", names=True)
    low, high = np.quantile(truth.states, [0.01, 0.99])
    table = table[(table["u"] >= low) & (table["u"] <= high)]
    law = truth.reaction(table["u"])
    lower, upper = json.loads((folder / "out" / "summary.json").read_text())["diffusion_interval"]
    return np.mean((table["lower"] <= law) & (law <= table["upper"])), lower <= truth.diffusion <= upper


def main(directory, program, draws="100"):
    passed = True
    for name, make in PROBLEMS.items():
        folder = Path(directory) / name
        folder.mkdir(parents=True, exist_ok=True)
        truth = make(folder)
        state = truth.states[0]
        for kind in ("white", "space", "time", "both"):
            results = []
            for seed in range(int(draws)):
                np.save(folder / "u0.npy", state + 0.05 * state.std() * draw_noise(kind, state.shape, seed))
                results.append(covered(folder, program, truth))
            shares = np.mean(results, axis=0)
            within = bool(np.all((shares >= 0.88) & (shares <= 0.99)))
            figures = f"band {shares[0]:.1%}, interval {shares[1]:.0%}"
            print(f"{'ok  ' if within else 'FAIL'} {name}, {kind}: {figures}", flush=True)
            passed = passed and within
    return passed


if __name__ == "__main__":
    sys.exit(__doc__ if len(sys.argv) < 3 else not main(*sys.argv[1:]))
