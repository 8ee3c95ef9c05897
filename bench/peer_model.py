"""pdeid's discrete problem in array operations, which the fast peers share.

The state is kept as its spatial modes. There the differences and the norm of W are diagonal, so no stencil is
applied, and a residual with its gradient takes four transforms.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
import scipy.linalg

# A NumPy, JAX or PyTorch array.
Tensor = Any
Layers = Sequence[tuple[Tensor, Tensor]]
# Of the scenarios that are systems.
SPECIES = {"two_species": 2, "three_species": 3}


@dataclass
class Line:
    """An axis's unknown nodes. `ends` is periodic, neumann or dirichlet, with faces half a spacing beyond the
    outer nodes, or nodes, with zero values a whole spacing beyond. With order 2 it may also be robin, or
    radial, which runs from a cylinder's axis to a zero value."""

    size: int
    spacing: float
    ends: str
    order: int = 2
    transfer: float = 0

    def volumes(self) -> Tensor:
        return (2 * np.arange(self.size) + 1) / self.size if self.ends == "radial" else np.ones(self.size)

    def modes(self) -> tuple[Tensor, Tensor]:
        """The eigenvalues of minus the Laplacian in rising order, and its eigenvectors, which are orthonormal
        under the volumes."""
        areas = np.linspace(0, 2, self.size + 1) if self.ends == "radial" else np.ones(self.size + 1)
        # An outer face's flux, over that to a zero value a whole spacing away.
        leak = self.transfer * self.spacing / (1 + self.transfer * self.spacing / 2)
        areas[[0, -1]] *= {"dirichlet": 2, "radial": 2, "neumann": 0, "robin": leak}.get(self.ends, 1)
        second = np.diag(areas[:-1] + areas[1:]) - np.diag(areas[1:-1], 1) - np.diag(areas[1:-1], -1)
        if self.ends == "periodic":
            second[0, -1] = second[-1, 0] = -1
        roots = np.sqrt(self.volumes())[:, None]
        mu, vectors = np.linalg.eigh(second / roots / roots.T)
        series = mu + (self.order >= 4) * mu**2 / 12 + (self.order >= 6) * mu**3 / 90
        return np.maximum(series, 0) / self.spacing**2, vectors / roots


def before(v: Tensor, axis: int) -> Tensor:
    return v[(..., slice(None, -1)) + (slice(None),) * (-1 - axis)]


def after(v: Tensor, axis: int) -> Tensor:
    return v[(..., slice(1, None)) + (slice(None),) * (-1 - axis)]


class Mesh:
    """Space and time, for arrays whose last axes are (t, x, y, z), or in a system (t, species, x, y, z)."""

    def __init__(
        self, lines: Sequence[Line], times: Tensor, framework: Any, batched: bool = True, system: bool = False
    ) -> None:
        self.xp, self.batched, array = framework.xp, batched, framework.array
        values, vectors = zip(*(line.modes() for line in lines), strict=True)
        self.time_axis = -1 - system - len(lines)
        self.bases = [array(basis) for basis in vectors]
        self.weighted_bases = [
            array(line.volumes()[:, None] * host) if line.ends == "radial" else basis
            for line, host, basis in zip(lines, vectors, self.bases, strict=True)
        ]
        self.spectrum: Tensor = sum(np.meshgrid(*values, indexing="ij"))
        self.eigenvalues = array(self.spectrum)

        steps = np.diff(times)
        difference = np.diff(np.eye(len(times)), axis=0)
        self.trapezoid = np.convolve(steps, [0.5, 0.5])
        mu, in_time = scipy.linalg.eigh(difference.T @ (difference / steps[:, None]), np.diag(self.trapezoid))
        self.column = (-1,) + (1,) * (system + len(lines))
        self.host_steps = steps.reshape(self.column)
        self.steps = array(self.host_steps)
        self.time_eigenvalues = array(np.maximum(mu, 0).reshape(self.column))
        self.time_basis = array(in_time)

    def along(self, v: Tensor, matrix: Tensor, axis: int) -> Tensor:
        """Contracts `axis`, counted from the end, with the matrix's rows."""
        if axis == -1:
            return v @ matrix
        lines = v.reshape(-1, v.shape[axis], math.prod(v.shape[axis + 1 :]))
        # Given a single matrix, XLA makes one large product but transposes v for it.
        left = self.xp.broadcast_to(matrix.T, (len(lines), *matrix.shape)) if self.batched else matrix.T
        return (left @ lines).reshape(v.shape)

    def to_modes(self, v: Tensor) -> Tensor:
        for axis, basis in enumerate(self.weighted_bases, -len(self.bases)):
            v = self.along(v, basis, axis)
        return v

    def from_modes(self, v: Tensor) -> Tensor:
        for axis, basis in enumerate(self.bases, -len(self.bases)):
            v = self.along(v, basis.T, axis)
        return v

    def residual(self, modes: Tensor, diffusion: Tensor, local_terms: Tensor) -> Tensor:
        """The modes of the Crank-Nicolson residual, given c u + h - f - φ at the nodes."""
        rate, t = diffusion * self.eigenvalues * modes + self.to_modes(local_terms), self.time_axis
        return (after(modes, t) - before(modes, t)) / self.steps + 0.5 * (after(rate, t) + before(rate, t))


def factorise(diagonal: Tensor, coupling: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For tridiagonal matrices along the first axis, with -coupling beside the diagonal: the multipliers of
    the Thomas algorithm's sweeps down and up, and its pivots."""
    pivots = diagonal.copy()
    for n in range(1, len(pivots)):
        pivots[n] -= coupling[n - 1] ** 2 / pivots[n - 1]
    up = np.concatenate([coupling / pivots[:-1], 0 * pivots[:1]])
    return np.roll(up, 1, axis=0), up, pivots


def both_ends(at_start: Tensor, at_end: Tensor) -> Tensor:
    """What each level gets from the steps that start and end there."""
    none = 0 * at_start[:1]
    return np.concatenate([at_start, none]) + np.concatenate([none, at_end])


def network(xp: ModuleType, layers: Layers, u: Tensor) -> Tensor:
    """Tanh layers and a linear one. Weights have a column for each unit."""
    z = u[..., None] * layers[0][0][0] + layers[0][1]
    for weights, biases in layers[1:]:
        z = xp.tanh(z) @ weights + biases
    return z[..., 0]


def random_layers(widths: Sequence[int]) -> Layers:
    rng = np.random.default_rng(0)
    return [
        (0.3 * rng.standard_normal((inputs, outputs)), 0.3 * rng.standard_normal(outputs))
        for inputs, outputs in zip(widths, widths[1:], strict=False)
    ]


def median_seconds(run: Callable[[], object], least_total: float = 0.2) -> float:
    """Of at least three calls after a first, which may compile. `run` must wait for its result."""
    run()
    times: list[float] = []
    while len(times) < 3 or sum(times) < least_total:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return float(np.median(times))
