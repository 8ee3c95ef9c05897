#!/usr/bin/env python3
"""Cases whose data determine the answer, but not for a plain Gauss-Newton solver. Used like cases.py."""

import re

import numpy as np
from cases import SEED, main, synthetic
from simulate import Box

HARD = {}
LINE, STRIP = Box((128,), 1.0, "neumann"), Box((160,), 80.0, "neumann")


def case(make):
    HARD[make.__name__] = make
    return make


def growth(folder, noise, limits, reaction=lambda u: 4 * u * (1 - u) * (u + 0.3)):
    """An easy problem (0.4% / 0.2% at 2% noise) that the cases below spoil in one way each."""
    return synthetic(
        folder,
        LINE,
        np.linspace(0, 1, 21),
        0.003,
        reaction,
        [LINE.random_field(2, 3, 0.02, 0.9)],
        noise,
        limits,
        fit_diffusion=True,
    )


def spoil(folder, change):
    np.save(folder / "u0.npy", change(np.load(folder / "u0.npy"), np.random.default_rng(SEED + 4)))


@case
def fast_front(folder):
    """A Fisher-KPP front moves 15 decay lengths between four snapshots; D is known."""
    start = 1 / (1 + np.exp(np.minimum(STRIP.axis(160) - 10, 30)))
    return synthetic(
        folder, STRIP, np.linspace(0, 24, 4), 1.0, lambda u: u * (1 - u), [start], 0.02, {"reaction": 0.02}
    )


@case
def stiff_200(folder):
    """A bistable law with rate x T = 200."""
    return synthetic(
        folder,
        LINE,
        np.linspace(0, 1, 41),
        0.04,
        lambda u: 200 * u * (1 - u) * (u - 0.35),
        [LINE.random_field(2, 3, 0, 1)],
        0.02,
        {"reaction": 0.025, "diffusion": 0.015},
        fit_diffusion=True,
    )


@case
def step_start(folder):
    """Crank-Nicolson rings on a step."""
    return synthetic(
        folder,
        LINE,
        np.linspace(0, 1, 11),
        0.2,
        lambda u: 3 * u * (1 - u),
        [1.0 * (LINE.axis(128) < 0.3)],
        0.01,
        {"reaction": 0.006, "diffusion": 0.006},
        fit_diffusion=True,
    )


@case
def heavy_noise(folder):
    """At 30% noise D must not collapse to zero."""
    return growth(folder, 0.3, {"reaction": 0.07, "diffusion": 0.15})


@case
def proportional_noise(folder):
    """The noise is 20% of each value."""
    truth = growth(folder, 0, {"reaction": 0.04, "diffusion": 0.06})
    spoil(folder, lambda u, rng: u * (1 + 0.2 * rng.standard_normal(u.shape)))
    return truth


@case
def outliers(folder):
    """One sample in a hundred is junk, up to five times the state's range."""
    truth = growth(folder, 0.02, {"reaction": 0.008, "diffusion": 0.008})
    spoil(folder, lambda u, rng: np.where(rng.random(u.shape) < 0.01, rng.uniform(0, 5, u.shape), u))
    return truth


@case
def no_first_frame(folder):
    """The first snapshot is all NaN, and the state lies near 300, like a temperature."""
    truth = growth(folder, 0.02, {"reaction": 0.009, "diffusion": 0.008})
    spoil(folder, lambda u, rng: np.vstack([np.nan * u[:1], u[1:] + 300]))
    law = truth.reaction
    truth.reaction, truth.states = lambda u: law(u - 300), [truth.states[0] + 300]
    return truth


@case
def cropped(folder):
    """A field of view inside a larger domain: the boundary values come from the noisy data."""
    truth = growth(folder, 0.02, {"reaction": 0.025, "diffusion": 0.06})
    spoil(folder, lambda u, rng: u[:, 40:90])
    truth.states, problem = [truth.states[0][:, 40:90]], folder / "problem.toml"
    grid = f'x = [{40.5 / 128}, {89.5 / 128}]\nboundary = "dirichlet"'
    problem.write_text(re.sub(r"x = \[.*\n.*\n.*", grid, problem.read_text()))
    return truth


if __name__ == "__main__":
    main(HARD)
