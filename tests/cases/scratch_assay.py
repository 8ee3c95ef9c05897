"""Scores fits of the scratch assay by the published protocol: scratch_assay.py DIR PDEID [--held-out].

The learnt terms are run forward by finite volumes on a fourfold grid, from the first profile. It exits with 1
unless both models meet their targets.
"""

import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).parents[2] / "examples" / "scratch_assay"
SEEDINGS = range(10, 21, 2)
FISHER = np.array([786.8, 557.3, 616.8, 619.1, 685.2, 964.2])
BEST_PUBLISHED = np.array([557.0, 317.2, 410.8, 393.2, 307.7, 386.5])

FIRST = 'initial = "first_frame"\n'
RICH = FIRST + 'diffusion_factor = "unknown"\ntime_factor = "unknown"\npins = [{ u = 0, f = 0 }]\n'
LOGISTIC = FIRST + 'reaction = "r*u*(1 - u/1700)"\nconstants = { r = { start = 0.05 } }\n'


def replicates(seeding):
    with open(EXAMPLES / f"CellDensity_{seeding}.csv", encoding="utf-8-sig") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: (float(row["Time"]), float(row["Position"])))
    counts = np.array([[float(row[f"Num_Cells{i}"]) for row in rows] for i in (1, 2, 3)])
    return counts.reshape(3, 5, 38)[:, :, 1:] / 0.0715


def fit(seeding, model, left_out=None):
    """The shipped problem file, with this model and without one replicate."""
    text = (EXAMPLES / f"seeded_{seeding}k.toml").read_text().replace(FIRST, model)
    lines = [line for line in text.splitlines() if f"Num_Cells{left_out}" not in line]
    (FOLDER / "problem.toml").write_text("\n".join(lines).replace('"Cell', f'"{EXAMPLES}/Cell'))
    done = subprocess.run(
        [PDEID, "fit", FOLDER / "problem.toml", "--out", FOLDER / "out"], capture_output=True
    )
    assert done.returncode in (0, 3), done.stderr
    return FOLDER / "out"


def score(result, data):
    def curve(name, constant):
        if not (result / name).exists():
            return lambda at: constant + 0 * at
        table = np.loadtxt(result / name, delimiter=",", skiprows=1)
        return lambda at: np.interp(at, table[:, 0], table[:, 1])

    diffusion = curve("diffusion.csv", json.loads((result / "summary.json").read_text())["diffusion"])
    law, factor = curve("reaction.csv", 0), curve("time_factor.csv", 1)
    x = np.linspace(75, 1875, 145)
    spacing, step = x[1] - x[0], 0.005
    u = np.interp(x, x[::4], data[0])
    frames = [u]
    for n in range(round(48 / step)):
        flux = diffusion((u[1:] + u[:-1]) / 2) * np.diff(u) / spacing
        spread = np.diff(np.concatenate([-flux[:1], flux, -flux[-1:]])) / spacing
        u = u + step * factor((n + 0.5) * step) * (spread + law(u))
        if (n + 1) % round(12 / step) == 0:
            frames.append(u)
    model = np.array(frames)[:, ::4]
    return np.mean(((model - data) / np.maximum(abs(model), 1) ** 0.2) ** 2)


def row(name, scores):
    print(f"| {name} | " + " | ".join(f"{value:.0f}" for value in scores) + " |")
    return np.array(scores)


def in_sample(name, model):
    return row(name, [score(fit(k, model), replicates(k).mean(0)) for k in SEEDINGS])


def held_out(name, model):
    return row(
        name, [np.mean([score(fit(k, model, i + 1), replicates(k)[i]) for i in range(3)]) for k in SEEDINGS]
    )


FOLDER, PDEID = Path(sys.argv[1]), sys.argv[2]
FOLDER.mkdir(parents=True, exist_ok=True)
plain = [in_sample("As shipped", FIRST) / FISHER, in_sample("Initial state unknown", "") / FISHER]
rich = in_sample("With both factors", RICH) / BEST_PUBLISHED
met = all((ratios <= 1).sum() >= 5 and ratios.max() <= 1.05 for ratios in plain) and (rich <= 1).sum() >= 5
if "--held-out" in sys.argv:
    both, fisher = held_out("Held out: both factors", RICH), held_out("Held out: Fisher-KPP", LOGISTIC)
    met = met and (both < fisher).sum() >= 5 and both.mean() < fisher.mean()
sys.exit(0 if met else 1)
