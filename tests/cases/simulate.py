"""Truth for the cases: a spectral exponential integrator that shares no scheme with the product."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft


@dataclass
class Box:
    """A grid of `shape` samples. Dirichlet grids hold both ends, Neumann grids cell centres."""

    shape: tuple
    length: float
    boundary: str

    def axis(self, n):
        if self.boundary == "dirichlet":
            return np.linspace(0, self.length, n)
        return (np.arange(n) + 0.5 * (self.boundary == "neumann")) * self.length / n

    @property
    def mesh(self):
        """Coordinates scaled to the unit cube."""
        return np.meshgrid(*[self.axis(n) / self.length for n in self.shape], indexing="ij")

    @property
    def wavenumber_squared(self):
        def modes(n):
            if self.boundary == "periodic":
                return 2 * np.fft.fftfreq(n, 1 / n)
            return np.arange(1, n - 1) if self.boundary == "dirichlet" else np.arange(n)

        return sum(
            k**2 for k in np.meshgrid(*[modes(n) * np.pi / self.length for n in self.shape], indexing="ij")
        )

    def to_modes(self, u):
        if self.boundary == "dirichlet":
            return fft.dstn(u[(slice(1, -1),) * u.ndim], 1)
        return fft.dctn(u) if self.boundary == "neumann" else fft.fftn(u)

    def from_modes(self, v):
        if self.boundary == "dirichlet":
            return np.pad(fft.idstn(v, 1), 1)
        return fft.idctn(v) if self.boundary == "neumann" else fft.ifftn(v).real

    def random_field(self, seed, waves, low, high):
        """A smooth random field between low and high, with about `waves` oscillations along an axis."""
        noise = self.to_modes(np.random.default_rng(seed).standard_normal(self.shape))
        u = self.from_modes(
            noise * np.exp(-self.wavenumber_squared * (self.length / (2 * np.pi * waves)) ** 2)
        )
        return low + (high - low) * (u - u.min()) / np.ptp(u)


def simulate(box: Box, diffusion: float, rate: Callable, start, times, substeps=2000):
    """Solve u_t = diffusion * Laplace(u) + rate(u) by second-order exponential time differencing."""
    v, frames = box.to_modes(start), [start]
    for span in np.diff(times):
        count = int(np.ceil(substeps * span / (times[-1] - times[0])))
        step = span / count
        z = -diffusion * box.wavenumber_squared * step
        small = np.abs(z) < 1e-5
        safe = np.where(small, 1, z)
        first = np.where(small, 1 + z / 2, np.expm1(safe) / safe)
        second = np.where(small, 0.5, (np.expm1(safe) - safe) / safe**2)
        for _ in range(count):
            now = box.to_modes(rate(box.from_modes(v)))
            guess = np.exp(z) * v + step * first * now
            v = guess + step * second * (box.to_modes(rate(box.from_modes(guess))) - now)
        frames.append(box.from_modes(v))
    return np.array(frames)
