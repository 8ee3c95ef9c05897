"""The tuned peer's iteration on the wave problem, for a scenario that is written as for pdeid_bench."""

import functools
import math
from typing import Any

import fast_landweber
import landweber_peer
import numpy as np
from bench_sizes import parse_size
from fast_landweber import Iteration, Problem
from peer_frameworks import FRAMEWORKS, State
from peer_model import SPECIES, Line, Tensor, random_layers

TRANSFER = 1.5 * math.pi


def standing_wave(lines: list[Line], harmonic: int) -> Tensor:
    wave = functools.reduce(np.multiply.outer, [line.modes()[1][:, 2 * harmonic - 1] for line in lines])
    return wave / np.abs(wave).max()


def wave_problem(shape: tuple[int, ...], steps: int, term: str) -> tuple[Problem, dict[str, Tensor]]:
    """The given peer's problem, and its start. Each further species is a harmonic of the first."""
    lines = [Line(n, 1 / n, "robin" if term == "robin" else "dirichlet", transfer=TRANSFER) for n in shape]
    if term == "radial":
        lines[0].ends = "radial"
    harmonics = np.arange(1, SPECIES.get(term, 1) + 1)
    waves = np.array([standing_wave(lines, k) for k in harmonics.tolist()], "f4")
    wave = waves if term in SPECIES else waves[0]
    clean = np.multiply.outer(np.linspace(1.5, 0.5, steps + 1, dtype="f4"), wave)
    problem = Problem(
        lines=lines,
        times=np.linspace(0, landweber_peer.END_TIME, steps + 1),
        data=clean + 0.01 * np.random.default_rng(0).standard_normal(clean.shape, dtype="f4"),
        observed=np.ones(steps + 1),
        knots=np.linspace(-landweber_peer.U_RANGE, landweber_peer.U_RANGE, landweber_peer.KNOTS),
        diffusion=1 / harmonics.reshape((-1,) + (1,) * len(shape)) ** 2 if term in SPECIES else 1,
        equation_weight=steps / landweber_peer.END_TIME,
        step=landweber_peer.STEP,
        potential_bounds=(0, 10),
    )
    weights = np.concatenate(
        [part.ravel() for layer in random_layers(fast_landweber.WIDTHS) for part in layer]
    )
    fields = {"potential": 0 * wave, "source": 0 * wave, "initial": 0.9 * clean[0]}
    return problem, {"state": 0.9 * clean, "weights": weights, **fields}


class Workload:
    """After its size, a scenario may have a term, and then `float64` and a joint law's `units=N`."""

    def __init__(self, framework: str, scenario: str) -> None:
        words = scenario.split(",")[1:]
        shape, steps, self.points = parse_size(scenario)
        self.term = words[0] if words else ""
        self.units = int(dict(word.split("=") for word in words if "=" in word).get("units", 0))
        self.framework: Any = FRAMEWORKS[framework]("float64" if "float64" in words else "float32")
        self.problem, self.unknowns = wave_problem(shape, steps, self.term)

    def choices(self) -> dict[str, list[str]]:
        if not self.term:
            return fast_landweber.choices(self.framework)
        # It needs JAX, which PyTorch's peer does without.
        import peer_terms

        return peer_terms.choices(self.framework, self.term, len(self.problem.lines))

    def iteration(self, variant: dict[str, str]) -> tuple[Iteration, State]:
        """With its start."""
        if self.term:
            import peer_terms

            parts = peer_terms.Parts(self.framework, self.problem, variant, self.units)
            rate, start = peer_terms.build(self.term, parts)
        else:
            rate, start = fast_landweber.network_law(self.framework, self.problem, variant), {}
        iteration = Iteration(self.framework, self.problem, variant, rate)
        return iteration, iteration.start(self.unknowns | start)
