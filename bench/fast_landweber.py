"""The paper's projected Landweber iteration, as fast as we could make it in JAX or PyTorch.

It is pdeid's iteration with `plain = true` and differences of order 2, on a box with zero values half a
spacing beyond the nodes. The adjoint is written out, the network is tabulated, and `choices` lists the steps
that can be done in several ways. peer_terms.py has other right-hand sides for it.
"""

# PyTorch's compiler cannot evaluate the annotations of inner functions.
from __future__ import annotations

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from peer_frameworks import State
from peer_model import Line, Mesh, Tensor, both_ends, factorise, network
from peer_table import Table

WIDTHS = (1, 32, 32, 1)
# The other unknowns are the parameters of the rate.
FIELDS = ("modes", "potential", "source", "initial")

PullBack = Callable[[Tensor], tuple[State, Tensor]]
# From its parameters and u to the right-hand side but for φ, and its pull-back to both.
Rate = Callable[[State, Tensor], tuple[Tensor, PullBack]]


@dataclass
class Problem:
    """`data` holds every level, and `observed` is one where it counts. The network's input is u - shift.
    A system has a diffusion for each species, shaped to multiply a frame."""

    lines: list[Line]
    times: Tensor
    data: Tensor
    observed: Tensor
    knots: Tensor
    diffusion: Tensor
    equation_weight: float
    step: float
    potential_bounds: tuple[float, float]
    kappa: float = 0
    shift: float = 0

    def is_system(self) -> bool:
        return np.ndim(self.diffusion) > 0


def choices(framework: Any) -> dict[str, list[str]]:
    """The first of each is the likeliest to win."""
    spreads = ["copies", "one_hot", "rows"] if framework.on_gpu else ["rows", "copies", "one_hot"]
    return {"spread": spreads, "gather": ["rows", "columns"], **copy.deepcopy(framework.choices)}


def layers_of(weights: Tensor) -> list[tuple[Tensor, Tensor]]:
    """From pdeid's order: each layer's weights by rows, and then its biases."""
    layers, at = [], 0
    for inputs, outputs in zip(WIDTHS, WIDTHS[1:], strict=False):
        end = at + inputs * outputs
        layers.append((weights[at:end].reshape(outputs, inputs).T, weights[end : end + outputs]))
        at = end + outputs
    return layers


class SineMesh(Mesh):
    """By JAX's FFT. With alternating signs the cosine transform gives the sine modes, last first."""

    def __init__(self, problem: Problem, framework: Any) -> None:
        super().__init__(problem.lines, problem.times, framework, system=problem.is_system())
        self.spectrum = np.flip(self.spectrum)
        self.eigenvalues = framework.array(self.spectrum)
        self.signs = framework.array((-1.0) ** np.indices(self.spectrum.shape).sum(axis=0))
        self.fft = framework.jax.scipy.fft
        self.axes = tuple(range(-len(problem.lines), 0))

    def to_modes(self, v: Tensor) -> Tensor:
        return self.fft.dctn(self.signs * v, axes=self.axes, norm="ortho")

    def from_modes(self, v: Tensor) -> Tensor:
        return self.signs * self.fft.idctn(v, axes=self.axes, norm="ortho")


def network_law(framework: Any, problem: Problem, variant: dict[str, str]) -> Rate:
    """f(u) from a table, with the gradient in all the network's weights."""
    table, knots = Table(framework, problem.knots + problem.shift, variant), framework.array(problem.knots)

    def tabulate(weights: Tensor) -> Tensor:
        return table.cubics(network(framework.xp, layers_of(weights), knots)[:, None])

    def rate(parameters: State, u: Tensor) -> tuple[Tensor, PullBack]:
        cubics, to_weights = framework.vjp(tabulate, parameters["weights"])
        (f,), to_table = table.lookup(cubics, [u])

        def pull_back(amount: Tensor) -> tuple[State, Tensor]:
            in_cubics, (in_u,) = to_table([amount])
            return {"weights": to_weights(in_cubics)[0]}, in_u

        return f, pull_back

    return rate


class Iteration:
    """Its methods take the large `constants` beside the state, so that they are not compiled in."""

    def __init__(self, framework: Any, problem: Problem, variant: dict[str, str], rate: Rate) -> None:
        self.framework, self.problem, self.rate, array = framework, problem, rate, framework.array
        if variant.get("transform") == "fft":
            self.mesh: Mesh = SineMesh(problem, framework)
        else:
            batched = variant.get("transform") == "batched"
            self.mesh = Mesh(problem.lines, problem.times, framework, batched, problem.is_system())
        metric = problem.diffusion * self.mesh.spectrum + problem.kappa
        self.diffusion = array(problem.diffusion) if problem.is_system() else problem.diffusion
        self.observed = array(problem.observed.reshape(self.mesh.column))
        self.constants = {"data": array(problem.data), "metric": array(metric)}
        if variant.get("time") == "sweep":
            coupling = 1 / (self.mesh.host_steps * metric)
            each_end = coupling + self.mesh.host_steps * metric / 2
            down, up, pivots = factorise(both_ends(each_end, each_end), coupling)
            self.constants["factors"] = [array(factor) for factor in (down, up, 1 / pivots)]

    def start(self, unknowns: dict[str, Tensor]) -> State:
        state = {name: self.framework.array(value) for name, value in unknowns.items()}
        state["modes"] = self.mesh.to_modes(state.pop("state"))
        return state

    def riesz(self, gradient: Tensor, constants: State) -> Tensor:
        framework, mesh = self.framework, self.mesh
        if "factors" in constants:
            down, up, inverse_pivots = constants["factors"]
            return framework.recur(up, inverse_pivots * framework.recur(down, gradient, False), True)
        b, t = constants["metric"], mesh.time_axis
        scaled = mesh.along(gradient, mesh.time_basis, t) / (mesh.time_eigenvalues / b + b)
        return mesh.along(scaled, mesh.time_basis.T, t)

    def gradient(self, state: State, constants: State) -> tuple[Tensor, State]:
        """The residual's modes, and the gradient of half the cost."""
        mesh, pad_time, beta = self.mesh, self.framework.pad_time, self.problem.equation_weight
        modes, c = state["modes"], state["potential"]
        u = mesh.from_modes(modes)
        rate, pull_back = self.rate({name: state[name] for name in state if name not in FIELDS}, u)
        residual = mesh.residual(modes, self.diffusion, c * u - rate - state["source"])

        quotient = beta * residual / constants["metric"]
        multiplier = mesh.steps * quotient
        mean_modes = 0.5 * (pad_time(multiplier, 1, 0) + pad_time(multiplier, 0, 1))
        mean = mesh.from_modes(mean_modes)
        tie = beta * (u[0] - state["initial"])
        in_parameters, in_u = pull_back(mean)
        local = c * mean - in_u + self.observed * (u - constants["data"])
        return residual, {
            "modes": mesh.to_modes(local + pad_time(tie[None], 0, len(u) - 1))
            + self.diffusion * mesh.eigenvalues * mean_modes
            + (pad_time(quotient, 1, 0) - pad_time(quotient, 0, 1)),
            "potential": (mean * u).sum(0),
            "source": -mean.sum(0),
            "initial": -tie,
            **{name: -part for name, part in in_parameters.items()},
        }

    def step(self, state: State, constants: State) -> State:
        _, gradient = self.gradient(state, constants)
        gradient["modes"] = self.riesz(gradient["modes"], constants)
        length, frame = self.problem.step / self.problem.equation_weight, constants["metric"].shape
        # The norms are means over space, so what is no field takes a shorter step.
        moved = {
            name: state[name]
            - length / (1 if part.shape[-len(frame) :] == frame else math.prod(frame)) * part
            for name, part in gradient.items()
        }
        moved["potential"] = self.framework.xp.clip(moved["potential"], *self.problem.potential_bounds)
        return moved
