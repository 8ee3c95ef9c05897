"""The peers' tables of a law: the gather of values, and its transpose, the spread."""

# PyTorch's compiler cannot evaluate the annotations of inner functions.
from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from peer_model import Tensor

# From four neighbouring knots to the coefficients of 1, t, t² and t³.
POWERS = np.linalg.inv(np.vander([-1, 0, 1, 2], increasing=True)).tolist()


def value(c: Sequence[Tensor], t: Tensor) -> Tensor:
    return c[0] + t * (c[1] + t * (c[2] + t * c[3]))


def slope(c: Sequence[Tensor], t: Tensor) -> Tensor:
    return c[1] + t * (2 * c[2] + 3 * t * c[3])


def polynomials(
    columns: Sequence[Tensor], offsets: Sequence[Tensor], along: int | None = None
) -> list[Tensor]:
    """Each output's product of cubics at the offsets in a cell, or its derivative `along` one of them."""
    for k in reversed(range(len(offsets))):
        cubic = slope if k == along else value
        columns = [cubic(columns[at : at + 4], offsets[k]) for at in range(0, len(columns), 4)]
    return list(columns)


class Table:
    """Cubic Lagrange interpolation, on the same even knots for each input. `variant` has the ways of the
    gather and of the spread."""

    def __init__(self, framework: Any, knots: Tensor, variant: dict[str, str]) -> None:
        self.framework, self.xp, self.variant = framework, framework.xp, variant
        self.intervals = len(knots) - 3
        self.start, self.density = float(knots[1]), float(1 / (knots[1] - knots[0]))

    def cubics(self, values: Tensor) -> Tensor:
        """From values shaped (knots, ..., outputs) to a row of coefficients for each cell."""
        inputs = values.ndim - 1
        for axis in range(inputs):
            near = [values[(slice(None),) * axis + (slice(k, k + self.intervals),)] for k in range(4)]
            values = self.xp.stack([sum(w * v for w, v in zip(row, near, strict=True)) for row in POWERS], -1)
        return values.reshape(self.intervals**inputs, -1)

    def lookup(self, cubics: Tensor, inputs: Sequence[Tensor]) -> tuple[list[Tensor], Callable[..., Any]]:
        """The outputs, and their pull-back to the coefficients and the inputs."""
        intervals, offsets = zip(*[self.locate(u) for u in inputs], strict=True)
        cell = intervals[0]
        for interval in intervals[1:]:
            cell = cell * self.intervals + interval
        columns = self.gather(cubics, cell)

        def pull_back(amounts: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
            slopes = [polynomials(columns, offsets, along) for along in range(len(inputs))]
            in_inputs = [
                self.density * sum(a * s for a, s in zip(amounts, row, strict=True)) for row in slopes
            ]
            return self.spread(len(cubics), cell.reshape(-1), self.moments(amounts, offsets)), in_inputs

        return polynomials(columns, offsets), pull_back

    def locate(self, u: Tensor) -> tuple[Tensor, Tensor]:
        x = self.xp.clip((u - self.start) * self.density, 0, self.intervals)
        interval = self.framework.to_index(self.xp.clip(x, 0, self.intervals - 1))
        return interval, x - interval

    def gather(self, cubics: Tensor, cell: Tensor) -> list[Tensor]:
        if self.variant["gather"] == "columns":
            return [self.framework.take(cubics[:, k], cell) for k in range(cubics.shape[1])]
        rows = self.framework.take(cubics, cell)
        return [rows[..., k] for k in range(cubics.shape[1])]

    def moments(self, amounts: Sequence[Tensor], offsets: Sequence[Tensor]) -> Tensor:
        """A row for each point: each amount times each product of powers of the offsets."""
        width = 4 ** len(offsets)
        column, moments = self.framework.arange(width * len(amounts)), amounts[0].reshape(-1, 1)
        for k, amount in enumerate(amounts[1:], 1):
            moments = self.xp.where(column // width == k, amount.reshape(-1, 1), moments)
        for k, t in enumerate(offsets[::-1]):
            for power in range(3):
                moments = moments * self.xp.where(column // 4**k % 4 > power, t.reshape(-1, 1), 1)
        return moments

    def spread(self, cells: int, cell: Tensor, moments: Tensor) -> Tensor:
        """Adds up the rows of each cell."""
        framework, xp, width = self.framework, self.xp, moments.shape[1]
        if self.variant["spread"] == "rows":
            return framework.add_at(cells, cell, moments)
        if self.variant["spread"] == "copies":
            # Neighbours add to different copies of the bins, so they do not wait for each other.
            copies = min(1024, max(2**18 // cells, 32)) if framework.on_gpu else 8
            bins = cell + cells * (framework.arange(len(cell)) % copies)
            return framework.add_at(copies * cells, bins, moments).reshape(copies, cells, width).sum(0)
        # A product of two narrow one-hot factors, for the high and the low digit of the cell.
        low = 8
        high = cell[:, None] // low == framework.arange(-(-cells // low))
        left = xp.where(high, xp.ones_like(moments[:, :1]), 0)
        right = xp.where((cell[:, None] % low == framework.arange(low))[..., None], moments[:, None], 0)
        return (left.T @ right.reshape(-1, width * low)).reshape(-1, width)[:cells]
