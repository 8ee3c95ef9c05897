#!/usr/bin/env python3
"""A whole fit in JAX: Adam and then L-BFGS on pdeid's Tikhonov functional, inside one jitted loop.

  solve_peer.py FOLDER

FOLDER holds a problem of tests/cases/cases.py, and pdeid's result in `out`. The peer writes its own to
`peer`, and prints its times as JSON.

It is spared all tuning: the precision, the noise level and the norm are those that pdeid chose, and the
penalties' weights follow from the roughness of pdeid's result. An unknown D starts at twice pdeid's. Every
block of unknowns is preconditioned, the state by a tridiagonal factor for each mode, and the weight of the
equation rises in stages.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import jax
import jax.flatten_util
import jax.numpy as jnp
import numpy as np
import scipy.interpolate
import scipy.ndimage
from peer_case import Case, read_case
from peer_frameworks import Jax
from peer_model import Line, Mesh, Tensor, both_ends, factorise
from peer_optimisers import adam, lbfgs
from peer_table import Table

FEWEST_STEPS, WIDTH, KNOTS = 32, 32, 256
# The weight of greatest evidence makes a penalty this large, for each of its function's arguments.
EFFECTIVE_PARAMETERS = 8
# The equation's weight in each stage, as a multiple of κ.
STAGES = (0.1, 3, 100)
ADAM_STEPS = 20


def smoothed(data: Tensor) -> Tensor:
    """A light blur in space, and where samples are missing a wider one in time too."""
    seen = np.isfinite(data)
    widths = [0, 0] + [1] * (data.ndim - 2) if seen.all() else [0, 1] + [1.5] * (data.ndim - 2)
    total, weight = (scipy.ndimage.gaussian_filter(1.0 * v, widths) for v in (np.nan_to_num(data), seen))
    return total / weight


class Functional:
    """Half the cost in noise variances, as a function of one whitened step from a point."""

    def __init__(self, case: Case, framework: Jax) -> None:
        self.case, self.framework, settings = case, framework, case.summary["settings"]
        cuts = np.ceil(np.diff(case.times) * FEWEST_STEPS - 1e-3).astype(int)
        self.frames = np.r_[0, np.cumsum(cuts)]
        times = np.interp(np.arange(self.frames[-1] + 1), self.frames, case.times)
        self.mesh = Mesh(case.lines, times, framework)
        free = [Line(line.size, line.spacing, "neumann") for line in case.lines]
        self.field_mesh = Mesh(free, times[:2], framework)
        self.fields: list[str] = [name for name in ("potential", "source") if name in case.model]
        self.nodes = self.mesh.spectrum.size
        self.variance = (case.summary["noise"] / case.scale) ** 2
        self.kappa = settings["kappa"]
        self.diffusion = case.summary["diffusion"] * case.duration / case.side**2
        self.metric = self.diffusion * self.mesh.spectrum + self.kappa
        self.priors = {name: self.prior(name, self.field_mesh) for name in self.fields}
        self.priors["initial"] = self.prior("initial", self.mesh)

        self.start = scipy.interpolate.make_interp_spline(case.times, smoothed(case.data), 1, axis=1)(times)
        self.data = np.full(self.start.shape, np.nan)
        self.data[:, self.frames] = case.data
        self.seen = np.isfinite(self.data).mean(axis=(0, *range(2, self.data.ndim)))

        # pdeid's network: one layer of evenly spaced units, whose output layer is trained.
        low, high = self.start.min() - 0.1, self.start.max() + 0.1
        self.knots = np.linspace(low, high, KNOTS)
        self.table = Table(
            framework, self.knots, {"gather": "rows", "spread": "copies" if framework.on_gpu else "rows"}
        )
        units = np.tanh(0.5 * (WIDTH * (self.knots[:, None] - low) / (high - low) - np.arange(WIDTH) - 0.5))
        features = np.c_[units, np.ones(KNOTS)]
        u, f = case.found["u"], case.found["f"]
        gamma = EFFECTIVE_PARAMETERS / np.mean((np.diff(f, 3) / (u[1] - u[0]) ** 3) ** 2)
        roughness = np.diff(features, 3, axis=0) * self.table.density**3 * np.sqrt(gamma / KNOTS)
        # In a basis of the same functions that is orthonormal, float32 loses nothing.
        orthonormal = np.linalg.inv(np.linalg.qr(features, mode="r"))
        self.features, self.roughness = features @ orthonormal, roughness @ orthonormal
        sink = np.polynomial.Polynomial([0])
        if "known_sink" in case.model:
            factor, power = case.model["known_sink"].split("*u^")
            sink = float(factor) * np.polynomial.Polynomial.basis(int(power))
        self.sink = sink(case.scale * self.knots) * case.duration / case.scale

    def first_point(self) -> dict[str, Tensor]:
        array = self.framework.array
        point = {"modes": self.mesh.to_modes(array(self.start)), "law": array(np.zeros(WIDTH + 1))}
        if self.case.model["diffusion"] == "unknown":
            point["diffusion"] = array(2 * self.diffusion)
        return point | {name: array(0 * self.metric) for name in self.fields}

    def prior(self, name: str, mesh: Mesh) -> Tensor:
        """The weight of each mode in the penalty on a field's Laplacian."""
        modes = np.asarray(mesh.to_modes(self.framework.array(self.case.found[name])), float)
        weights = mesh.spectrum**2
        return (
            EFFECTIVE_PARAMETERS**weights.ndim
            * (modes.size / self.nodes)
            * weights
            / (weights * modes**2).sum()
        )

    def stage(self, multiple: float) -> dict[str, Tensor]:
        """The equation's weight, and for each block a factor of the inverse of its Hessian's main part."""
        mesh, experiments = self.mesh, len(self.data)
        beta = multiple * self.kappa * self.seen.sum() / self.variance
        weight, decay = beta * mesh.host_steps / self.metric, self.diffusion * mesh.spectrum / 2
        here, there = 1 / mesh.host_steps - decay, 1 / mesh.host_steps + decay
        reaction = self.kappa**2 / 2
        diagonal = both_ends(weight * (here**2 + reaction), weight * (there**2 + reaction))
        diagonal += self.seen.reshape(mesh.column) / self.variance
        diagonal[0] += self.priors["initial"]
        _, up, pivots = factorise(diagonal, weight * here * there)
        stage = {"weight": weight, "up": up[:, None], "modes": pivots**-0.5}

        modes = self.framework.numpy(self.first_point()["modes"])
        energy = (mesh.trapezoid.reshape(mesh.column) * modes**2).sum(axis=(0, 1))
        stage["diffusion"] = (beta * energy * mesh.spectrum**2 / self.metric).sum() ** -0.5
        occupancy = (
            np.histogram(self.start, KNOTS, (self.knots[0], self.knots[-1]))[0] / self.start.size + 1e-6
        )
        mass = beta * experiments * self.nodes * (energy / self.metric).sum() / energy.sum() * occupancy
        law = np.r_[np.sqrt(mass)[:, None] * self.features, self.roughness]
        stage["law"] = np.linalg.inv(np.linalg.qr(law, mode="r"))
        for name in self.fields:
            size = experiments * (np.mean(self.start**2) if name == "potential" else 1)
            curvature = beta * size / (self.diffusion * self.field_mesh.spectrum + self.kappa)
            stage[name] = (curvature + self.priors[name]) ** -0.5
        return stage

    def moved(self, point: dict[str, Tensor], stage: dict[str, Tensor], step: dict[str, Tensor]) -> Any:
        change = {name: stage[name] * step[name] for name in point if name != "law"}
        change["modes"] = self.framework.recur(stage["up"], change["modes"].swapaxes(0, 1), True).swapaxes(
            0, 1
        )
        change["law"] = stage["law"] @ step["law"]
        return jax.tree.map(jnp.add, point, change)

    def law(self, values: Tensor, u: Tensor) -> Tensor:
        return self.framework.differentiable(self.table.lookup)(self.table.cubics(values[:, None]), [u])[0]

    def cost(self, point: dict[str, Tensor], weight: Tensor, data: Tensor) -> Tensor:
        array, mesh = self.framework.array, self.mesh
        u = mesh.from_modes(point["modes"])
        terms = self.law(array(self.sink) - array(self.features) @ point["law"], u)
        total = (array(self.priors["initial"]) * point["modes"][:, 0] ** 2).sum()
        total += ((array(self.roughness) @ point["law"]) ** 2).sum()
        for name in self.fields:
            terms += self.field_mesh.from_modes(point[name]) * (u if name == "potential" else -1)
            total += (array(self.priors[name]) * point[name] ** 2).sum()
        residual = mesh.residual(point["modes"], point.get("diffusion", float(self.diffusion)), terms)
        misfit = jnp.where(jnp.isnan(data), 0, u - data)
        return (total + (weight * residual**2).sum() + (misfit**2).sum() / float(self.variance)) / 2

    def write(self, point: dict[str, Tensor], out: Path) -> None:
        """In the user's units and pdeid's files, so that the cases score it."""
        case, rate = self.case, self.case.scale / self.case.duration
        margin = int(case.lines[0].ends == "nodes")
        out.mkdir(exist_ok=True)
        states = case.scale * np.asarray(self.mesh.from_modes(point["modes"]))[:, self.frames]
        for m, state in enumerate(states):
            state = np.pad(state, [(0, 0)] + [(margin, margin)] * len(case.lines))
            np.save(out / f"state_{m}.npy", state.T if case.transposed else state)
        for name in self.fields:
            field = np.pad(self.field_mesh.from_modes(point[name]), margin, "edge")
            np.save(out / f"{name}.npy", field * (rate if name == "source" else 1 / case.duration))
        u = np.linspace(self.knots[0], self.knots[-1], 16 * KNOTS)
        f = scipy.interpolate.CubicSpline(self.knots, self.features @ np.asarray(point["law"]))(u)
        np.savetxt(
            out / "reaction.csv", np.c_[case.scale * u, rate * f], delimiter=",", header="u,f", comments=""
        )
        diffusion = float(point.get("diffusion", self.diffusion)) * case.side**2 / case.duration
        (out / "summary.json").write_text(json.dumps({"diffusion": diffusion}))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    case = read_case(folder)
    framework = Jax("float64" if case.summary["settings"]["precision"] == "double" else "float32")
    jax.config.update("jax_default_matmul_precision", "highest")
    functional = Functional(case, framework)
    stages = jax.tree.map(lambda *parts: framework.array(np.stack(parts)), *map(functional.stage, STAGES))
    adam_steps = jnp.array([ADAM_STEPS] + [0] * (len(STAGES) - 1))

    def solve(point: dict[str, Tensor], stages: dict[str, Tensor], data: Tensor) -> Any:
        def descend(point: dict[str, Tensor], inputs: Any) -> Any:
            stage, steps = inputs
            flat, unflatten = jax.flatten_util.ravel_pytree(point)
            objective = jax.value_and_grad(
                lambda x: functional.cost(functional.moved(point, stage, unflatten(x)), stage["weight"], data)
            )
            x, trips = lbfgs(objective, adam(objective, 0 * flat, steps))
            return functional.moved(point, stage, unflatten(x)), steps + trips

        return jax.lax.scan(descend, point, (stages, adam_steps))

    arguments = (functional.first_point(), stages, framework.array(functional.data))
    began = time.perf_counter()
    compiled = jax.jit(solve).lower(*arguments).compile()
    ready = time.perf_counter()
    point, evaluations = jax.block_until_ready(compiled(*arguments))
    seconds = time.perf_counter() - ready
    functional.write(point, folder / "peer")
    print(
        json.dumps(
            {"seconds": seconds, "compile_seconds": ready - began, "evaluations": evaluations.tolist()}
        )
    )


if __name__ == "__main__":
    main()
