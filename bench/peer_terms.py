"""The right-hand sides that fast_landweber.py runs for the further terms, in JAX.

Each is written forwards and differentiated by JAX, but for the tables, which have their own pull-back. The
constant diffusion stays in the modes, and what a term adds to it is taken at the nodes by differences of
order 2.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import fast_landweber
import jax
import jax.numpy as jnp
import numpy as np
from fast_landweber import Problem, PullBack, Rate, layers_of
from peer_frameworks import Jax, State
from peer_model import SPECIES, Tensor, after, before, network
from peer_table import Table

# Of each input of a table of two, as in pdeid.
JOINT_KNOTS = 40
# The first stands for the unknown D.
FACTOR_TERMS = 7
# Brings the wave's slopes into the range of its values.
SLOPE_UNIT = 3 * math.pi
RADIUS = 0.45


@dataclass
class Term:
    """`rate` takes the parameters and u. `start` has those besides the weights of the law of u alone."""

    rate: Callable[[State, Tensor], Tensor]
    start: dict[str, Tensor] = field(default_factory=dict)


def hidden_layer(inputs: int, units: int) -> tuple[Tensor, Tensor]:
    rng = np.random.default_rng(0)
    return 0.5 * rng.standard_normal((inputs, units)), 0.5 * rng.standard_normal(units)


def factor(x: Tensor, coefficients: Tensor) -> Tensor:
    """A learnt factor on the unit interval: the softplus of one plus a few smooth functions."""
    shapes = np.cos(np.pi * np.outer(x, np.arange(FACTOR_TERMS)))
    return jax.nn.softplus(3 * (1 + jnp.asarray(shapes, coefficients.dtype) @ coefficients)) / 3


class Parts:
    """What the terms are made of, on a box whose faces hold zero."""

    def __init__(self, framework: Jax, problem: Problem, variant: dict[str, str], units: int) -> None:
        self.framework, self.problem, self.variant, self.units = framework, problem, variant, units
        self.axes = range(-len(problem.lines), 0)
        centres = [(np.arange(line.size) + 0.5) * line.spacing for line in problem.lines]
        self.nodes = np.meshgrid(*centres, indexing="ij")

    def interpolate(self, knots: Tensor, values: Tensor, inputs: list[Tensor]) -> list[Tensor]:
        table = Table(self.framework, knots, self.variant)
        lookup = functools.partial(self.framework.differentiable(table.lookup), table.cubics(values))
        # Level by level, the gathered coefficients stay in cache.
        return jax.lax.map(lookup, inputs) if self.variant.get("law") == "levels" else lookup(inputs)

    def law(self, parameters: State, u: Tensor) -> Tensor:
        knots = self.problem.knots
        values = network(jnp, layers_of(parameters["weights"]), self.framework.array(knots))
        return self.interpolate(knots, values[:, None], [u])[0]

    def joint_start(self, outputs: int) -> dict[str, Tensor]:
        return {"output": 0.01 * np.random.default_rng(1).standard_normal((self.units + 1, outputs))}

    def joint_law(self, parameters: State, inputs: list[Tensor]) -> list[Tensor]:
        """One tanh layer. As in pdeid, only the output layer moves."""
        array, (weights, biases) = self.framework.array, hidden_layer(len(inputs), self.units)
        output, bias = parameters["output"][:-1], parameters["output"][-1]
        if not self.variant["law"].isdigit():
            knots = np.linspace(self.problem.knots[0], self.problem.knots[-1], JOINT_KNOTS)
            lattice = np.stack(np.meshgrid(*[knots] * len(inputs), indexing="ij"), -1)
            return self.interpolate(knots, array(np.tanh(lattice @ weights + biases)) @ output + bias, inputs)

        # The units are computed again on the way back, so they never fill the memory.
        @jax.checkpoint
        def at_point(x: Sequence[Tensor]) -> Tensor:
            sums = sum((v * array(row) for v, row in zip(x, weights, strict=True)), array(biases))
            return jnp.tanh(sums) @ output + bias

        chunk = min(int(self.variant["law"]), inputs[0].size)
        values = jax.lax.map(at_point, [v.reshape(-1) for v in inputs], batch_size=chunk)
        return [values[:, k].reshape(inputs[0].shape) for k in range(len(bias))]

    def padded(self, v: Tensor, axis: int, mode: str = "constant") -> Tensor:
        return jnp.pad(v, [(int(a == axis),) * 2 for a in range(-v.ndim, 0)], mode)

    def at_faces(self, v: Tensor, axis: int) -> Tensor:
        """The derivative along an axis, at the faces of the cells."""
        line, wide = self.problem.lines[axis], self.padded(v, axis)
        inverse_distances = np.r_[2, np.ones(line.size - 1), 2].reshape((-1,) + (1,) * (-1 - axis))
        return (after(wide, axis) - before(wide, axis)) * self.framework.array(
            inverse_distances / line.spacing
        )

    def slopes(self, u: Tensor) -> list[Tensor]:
        sides = [(axis, self.at_faces(u, axis)) for axis in self.axes]
        return [(after(side, axis) + before(side, axis)) / 2 for axis, side in sides]

    def diffusion(self, v: Tensor, weight: Callable[[int], Tensor] = lambda _: 1) -> Tensor:
        """D ∇·(weight ∇v), given the weight at the faces across each axis."""
        total = 0
        for axis in self.axes:
            flux = weight(axis) * self.at_faces(v, axis)
            total += (after(flux, axis) - before(flux, axis)) / self.problem.lines[axis].spacing
        return self.problem.diffusion * total

    def uneven_diffusion(self, u: Tensor, b: Tensor, mean: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        """What a field b adds to the constant diffusion, given how to average it onto a face."""

        def excess(axis: int) -> Tensor:
            wide = self.padded(b, axis, "edge")
            return mean(before(wide, axis), after(wide, axis)) - 1

        return self.diffusion(u, excess)


def arithmetic_mean(a: Tensor, b: Tensor) -> Tensor:
    return (a + b) / 2


def plain(parts: Parts) -> Term:
    return Term(parts.law)


def species(parts: Parts) -> Term:
    count = len(parts.problem.diffusion)
    return Term(
        lambda p, u: jnp.stack(parts.joint_law(p, [u[:, s] for s in range(count)]), 1),
        parts.joint_start(count),
    )


def gradient_square(parts: Parts) -> Term:
    def rate(p: State, u: Tensor) -> Tensor:
        return parts.joint_law(p, [u, sum(s * s for s in parts.slopes(u)) / SLOPE_UNIT**2])[0]

    return Term(rate, parts.joint_start(1))


def gradient(parts: Parts) -> Term:
    def rate(p: State, u: Tensor) -> Tensor:
        return parts.joint_law(p, [u, *(s / SLOPE_UNIT for s in parts.slopes(u))])[0]

    return Term(rate, parts.joint_start(1))


def diffusion_factor(parts: Parts) -> Term:
    """∇·(a(u) ∇u) is Δ K(u) with K' = a, so K(u) - u comes from a second table."""
    knots = parts.problem.knots

    def rate(p: State, u: Tensor) -> Tensor:
        excess = factor((np.arange(len(knots) - 1) + 0.5) / (len(knots) - 1), p["factor"]) - 1
        integral = jnp.pad(jnp.cumsum(excess), (1, 0)) * float(knots[1] - knots[0])
        integral -= jnp.interp(0, parts.framework.array(knots), integral)
        return parts.law(p, u) + parts.diffusion(parts.interpolate(knots, integral[:, None], [u])[0])

    return Term(rate, {"factor": np.zeros(FACTOR_TERMS)})


def time_factor(parts: Parts) -> Term:
    def rate(p: State, u: Tensor) -> Tensor:
        g = factor(parts.problem.times / parts.problem.times[-1], p["factor"])
        g = g.reshape((-1,) + (1,) * len(parts.axes))
        return g * parts.law(p, u) + (g - 1) * parts.diffusion(u)

    return Term(rate, {"factor": np.zeros(FACTOR_TERMS)})


def advection(parts: Parts) -> Term:
    def rate(p: State, u: Tensor) -> Tensor:
        return parts.law(p, u) - sum(v * s for v, s in zip(p["velocity"], parts.slopes(u), strict=True))

    return Term(rate, {"velocity": np.zeros(len(parts.axes))})


def known_field(parts: Parts) -> Term:
    b = parts.framework.array(0.5 + parts.nodes[0])
    return Term(lambda p, u: parts.law(p, u) + parts.uneven_diffusion(u, b, arithmetic_mean))


def unknown_field(parts: Parts) -> Term:
    def rate(p: State, u: Tensor) -> Tensor:
        return parts.law(p, u) + parts.uneven_diffusion(u, jnp.exp(p["logarithm"]), arithmetic_mean)

    return Term(rate, {"logarithm": 0 * parts.nodes[0]})


def domain(parts: Parts) -> Term:
    """Nothing reacts outside a ball, or diffuses there or through its wall."""
    inside = parts.framework.array(sum((x - 0.5) ** 2 for x in parts.nodes) < RADIUS**2)
    return Term(lambda p, u: inside * parts.law(p, u) + parts.uneven_diffusion(u, inside, jnp.multiply))


def known_law(_: Parts) -> Term:
    return Term(
        lambda p, u: p["constants"][0] * u * (1 - u / p["constants"][1]), {"constants": np.r_[1.0, 2.0]}
    )


# By pdeid_bench's words. Robin faces and a radius change the modes alone.
TERMS = {
    "robin": plain,
    "radial": plain,
    **dict.fromkeys(SPECIES, species),
    **{
        term.__name__: term
        for term in (
            gradient_square,
            gradient,
            diffusion_factor,
            time_factor,
            advection,
            known_field,
            unknown_field,
            domain,
            known_law,
        )
    },
}


def choices(framework: Jax, name: str, dimensions: int) -> dict[str, list[str]]:
    """The iteration's, as far as they suit the term. A joint law may be a table, read whole or level by
    level, or the network in chunks of some length."""
    ways = fast_landweber.choices(framework)
    if name in ("robin", "radial"):
        ways["transform"].remove("fft")
    inputs = {"gradient_square": 2, "gradient": 1 + dimensions}.get(name, SPECIES.get(name, 1))
    chunks = [str(2**power) for power in ((20, 23) if framework.on_gpu else (8,))]
    if inputs == 2:
        ways["spread"].remove("one_hot")
        ways["law"] = ["table"] * framework.on_gpu + ["levels", *chunks]
    elif inputs > 2:
        ways |= {"spread": ["rows"], "gather": ["rows"], "law": chunks}
    return ways


def build(name: str, parts: Parts) -> tuple[Rate, dict[str, Tensor]]:
    """The rate, and the start of its parameters."""
    term = TERMS[name](parts)
    # The iteration's adjoint is that under the cells' volumes, which differ along a radius.
    first = parts.problem.lines[0]
    column = (-1,) + (1,) * (len(parts.axes) - 1)
    volumes = parts.framework.array(first.volumes().reshape(column)) if first.ends == "radial" else 1

    def rate(parameters: State, u: Tensor) -> tuple[Tensor, PullBack]:
        values, transposed = jax.vjp(term.rate, parameters, u)

        def pull_back(amount: Tensor) -> tuple[State, Tensor]:
            in_parameters, in_u = transposed(volumes * amount)
            return in_parameters, in_u / volumes

        return values, pull_back

    return rate, term.start
