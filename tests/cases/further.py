#!/usr/bin/env python3
"""More cases of each kind in hard.py, most of them in two dimensions. Used like cases.py."""

import re

import numpy as np
from cases import SEED, bump, main, synthetic
from hard import LINE, growth, spoil
from scipy.ndimage import gaussian_filter
from simulate import Box

FURTHER = {}
PLATE = Box((48, 40), 1.0, "neumann")
BOTH = {"reaction": 0.02, "diffusion": 0.05}


def case(make):
    FURTHER[make.__name__] = make
    return make


def colony(folder, noise, limits):
    """An easy problem in two dimensions, for the cases below to spoil."""
    return synthetic(
        folder,
        PLATE,
        np.linspace(0, 1, 9),
        0.004,
        lambda u: 3 * u * (1 - u) * (u + 0.5),
        [PLATE.random_field(5, 2, 0.05, 0.9)],
        noise,
        limits,
        fit_diffusion=True,
    )


@case
def bistable_front(folder):
    strip = Box((160,), 80.0, "neumann")
    return synthetic(
        folder,
        strip,
        np.linspace(0, 120, 4),
        1.0,
        lambda u: u * (1 - u) * (u - 0.2),
        [1 / (1 + np.exp(strip.axis(160) / 2 - 6))],
        0.02,
        {"reaction": 0.05},
    )


@case
def faster_front(folder):
    """A front moves 27 decay lengths between four snapshots."""
    strip = Box((240,), 120.0, "neumann")
    return synthetic(
        folder,
        strip,
        np.linspace(0, 40, 4),
        1.0,
        lambda u: u * (1 - u * u),
        [1 / (1 + np.exp(np.minimum(strip.axis(240) - 10, 60)))],
        0.03,
        {"reaction": 0.04},
    )


@case
def front_2d(folder):
    box = Box((64, 64), 50.0, "neumann")
    return synthetic(
        folder,
        box,
        np.linspace(0, 12, 4),
        1.0,
        lambda u: u * (1 - u),
        [bump(box, (0.3, 0.3), 0.08)],
        0.03,
        BOTH,
        fit_diffusion=True,
    )


@case
def stiff_600(folder):
    return synthetic(
        folder,
        LINE,
        np.linspace(0, 1, 21),
        0.1,
        lambda u: 600 * u * (1 - u) * (u - 0.45),
        [LINE.random_field(7, 3, 0, 1)],
        0.02,
        {"reaction": 0.05, "diffusion": 0.05},
        fit_diffusion=True,
    )


@case
def stiff_2d(folder):
    return synthetic(
        folder,
        PLATE,
        np.linspace(0, 1, 11),
        0.04,
        lambda u: 60 * (u - u**3),
        [PLATE.random_field(3, 2, -1, 1)],
        0.05,
        BOTH,
        fit_diffusion=True,
    )


@case
def disc_start(folder):
    return synthetic(
        folder,
        PLATE,
        np.linspace(0, 1, 6),
        0.05,
        lambda u: 2 * u * (1 - u),
        [1.0 * (bump(PLATE, (0.4, 0.5), 0.25) > 0.4)],
        0.02,
        BOTH,
        fit_diffusion=True,
    )


@case
def flattened_box(folder):
    """Almost flat by the second frame, so a steep law can mimic the diffusion."""
    return synthetic(
        folder,
        LINE,
        np.linspace(0, 1, 6),
        0.5,
        lambda u: np.sin(4 * u),
        [2.0 * (abs(LINE.axis(128) - 0.4) < 0.15)],
        0.01,
        {"diffusion": 0.05},
        fit_diffusion=True,
    )


@case
def two_frames(folder):
    return synthetic(
        folder,
        PLATE,
        np.array([0, 1.0]),
        0.004,
        lambda u: 3 * u * (1 - u),
        [PLATE.random_field(5, 2, 0.05, 0.9)],
        0.02,
        BOTH,
        fit_diffusion=True,
    )


@case
def noise_60(folder):
    return colony(folder, 0.6, {"reaction": 0.1, "diffusion": 0.3})


@case
def counts(folder):
    truth = colony(folder, 0, {"reaction": 0.04, "diffusion": 0.3})
    spoil(folder, lambda u, rng: rng.poisson(60 * u) / 60)
    return truth


@case
def many_outliers(folder):
    truth = colony(folder, 0.03, BOTH)
    spoil(folder, lambda u, rng: np.where(rng.random(u.shape) < 0.08, rng.uniform(-3, 30, u.shape), u))
    return truth


@case
def dust(folder):
    """A speck in one frame, and a dead pixel in all."""
    truth, u = colony(folder, 0.03, BOTH), np.load(folder / "u0.npy")
    u[3, 10:15, 20:26], u[:, 30, 7] = 4, 0
    np.save(folder / "u0.npy", u)
    return truth


@case
def late_start(folder):
    """The first four frames, a later one and a margin are missing."""
    truth, u = growth(folder, 0.02, BOTH), np.load(folder / "u0.npy")
    u[:4] = u[10] = u[:, :12] = np.nan
    np.save(folder / "u0.npy", u)
    return truth


@case
def hole(folder):
    truth, u = colony(folder, 0.03, BOTH), np.load(folder / "u0.npy")
    u[0] = u[:, 10:25, 10:25] = np.nan
    np.save(folder / "u0.npy", u)
    return truth


@case
def cropped_2d(folder):
    truth = colony(folder, 0.03, BOTH)
    spoil(folder, lambda u, rng: u[:, 10:40, 5:30])
    truth.states, problem = [truth.states[0][:, 10:40, 5:30]], folder / "problem.toml"
    grid = f'x = [{10.5 / 48}, {39.5 / 48}]\ny = [{5.5 / 40}, {29.5 / 40}]\nboundary = "dirichlet"'
    problem.write_text(re.sub(r"x = \[.*\n.*\n.*\n.*", grid, problem.read_text()))
    return truth


@case
def narrow_feature(folder):
    return synthetic(
        folder,
        LINE,
        np.linspace(0, 1, 81),
        0.002,
        lambda u: 2 * u * (1 - u) + 0.4 * np.exp(-(((u - 0.55) / 0.02) ** 2)),
        [LINE.random_field(2, 3, 0.05, 0.8)],
        0.002,
        BOTH,
        fit_diffusion=True,
    )


@case
def kink(folder):
    return synthetic(
        folder,
        LINE,
        np.linspace(0, 1, 41),
        0.003,
        lambda u: 1 - 3 * abs(u - 0.5),
        [LINE.random_field(2, 3, 0.2, 0.9)],
        0.005,
        BOTH,
        fit_diffusion=True,
    )


@case
def blurred_noise(folder):
    truth = colony(folder, 0, {"reaction": 0.05, "diffusion": 0.3})
    noise = gaussian_filter(np.random.default_rng(SEED).standard_normal(truth.states[0].shape), (0, 1.5, 1.5))
    spoil(folder, lambda u, rng: u + 0.02 * noise / noise.std())
    return truth


if __name__ == "__main__":
    main(FURTHER)
