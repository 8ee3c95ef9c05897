"""What a fit returns."""

import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._native import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Law:
    """The learnt f, on numbers or arrays. It means nothing away from the states that the data cover."""

    def __init__(self, network: _native.Network) -> None:
        self._network = network

    @property
    def inputs(self) -> list[str]:
        """The names of its arguments, in order."""
        return self._network.inputs

    @property
    def species(self) -> list[str]:
        return self._network.outputs

    def __call__(self, u: ArrayLike, *others: ArrayLike) -> NDArray[np.float64]:
        """The arguments broadcast. For a system, a first axis runs over the species."""
        if 1 + len(others) != len(self.inputs):
            raise InputError(
                f"the law takes {', '.join(self.inputs)}, but was given {1 + len(others)} arguments"
            )
        if not others:
            return self._evaluate(u, slopes=False)
        points = np.stack(np.broadcast_arrays(u, *others), axis=-1).astype(np.float64, order="C")
        rows = self._network.evaluate_joint(points.reshape(-1, len(self.inputs)))
        values = rows.T.reshape(len(self.species), *points.shape[:-1])
        return values if len(self.species) > 1 else values[0]

    def slope(self, u: ArrayLike) -> NDArray[np.float64]:
        if len(self.inputs) > 1:
            raise InputError("only a law of u alone has a slope")
        return self._evaluate(u, slopes=True)

    def at(self, alpha: ArrayLike) -> "Law":
        """For a law f(α, u), that for this α."""
        return Law(self._network.at(np.asarray(alpha, dtype=np.float64).ravel().tolist()))

    def _evaluate(self, u: ArrayLike, slopes: bool) -> NDArray[np.float64]:
        points = np.require(u, np.float64, ["C", "A"])
        values = self._network.evaluate(points.ravel(), slopes).reshape(points.shape)
        values[np.isnan(points)] = np.nan
        return values[()]

    def __getstate__(self) -> str:
        return self._network.to_json()

    def __setstate__(self, text: str) -> None:
        self._network = _native.Network.from_json(text)


class Result:
    """`summary` is a result folder's summary.json, and `result[name]` the array in its file of that name."""

    def __init__(self, fit: _native.Fit, folder: Path | None = None) -> None:
        self._fit = fit
        self.law = Law(fit.network)
        self.summary: dict[str, Any] = json.loads(
            fit.summary() if folder is None else (folder / "summary.json").read_text(encoding="utf-8")
        )
        self._loaded = None if folder is None else _read_arrays(folder, self.law.species)

    @property
    def converged(self) -> bool:
        return bool(self.summary["converged"])

    @property
    def diffusion(self) -> float | None:
        """The D that the experiments share."""
        value: float | None = self.summary["diffusion"]
        return value

    @property
    def diffusions(self) -> dict[str, float | None]:
        """The same for each species."""
        species = self.summary.get("species") or [{"name": "u", "diffusion": self.diffusion}]
        return {one["name"]: one["diffusion"] for one in species}

    def state(self, species: str | None = None, experiment: int = 0) -> NDArray[np.float64]:
        """Of the first species, unless one is named."""
        if species is not None and species not in self.law.species:
            raise KeyError(f"{species}; the species are {', '.join(self.law.species)}")
        ending = f"_{species or self.law.species[0]}" if len(self.law.species) > 1 else ""
        return self[f"state_{experiment}{ending}"]

    def names(self) -> list[str]:
        return self._fit.names() if self._loaded is None else sorted(self._loaded)

    def __contains__(self, name: str) -> bool:
        return name in self.names()

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        if name not in self:
            raise KeyError(f"{name}; the result has {', '.join(self.names())}")
        return self._fit.array(name) if self._loaded is None else np.array(self._loaded[name])

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes the folder that `pdeid fit` does, with its report but without the files for ParaView."""
        if self._loaded is not None:
            raise InputError("a loaded result lacks the data for a report; copy its folder instead")
        self._fit.save(Path(folder))

    def plot(self, experiment: int = 0) -> "Figure":
        """Each species' law and state in an experiment, and the convergence. It needs matplotlib."""
        from . import _plots

        return _plots.overview(self, experiment)

    def plot_law(self, axes: "Axes | None" = None, species: str | None = None) -> "Axes":
        """The law and its 95% band, or one species' f at the visited states. It needs matplotlib."""
        from . import _plots

        return _plots.law(self, axes, species or self.law.species[0])

    def __repr__(self) -> str:
        summary = self.summary
        return f"<pdeid.Result: {summary['stop_reason']}, {summary['verdict']}. {summary['explanation']}>"


def _read_arrays(folder: Path, species: list[str]) -> dict[str, NDArray[np.float64]]:
    arrays = {}
    fields = rf"(state|predicted|potential|source|initial)(_\d+)?(_({'|'.join(species)}))?|diffusion_field"
    for path in folder.iterdir():
        if re.fullmatch(rf"({fields})\.npy", path.name):
            arrays[path.stem] = np.load(path, mmap_mode="r")
        elif re.fullmatch(r"(reaction(_\d+)?|diffusion|time_factor)\.csv", path.name):
            arrays[path.stem] = np.loadtxt(path, delimiter=",", skiprows=1)
    return arrays


def load(folder: str | os.PathLike[str]) -> Result:
    """Opens a folder that `Result.save` or `pdeid fit` wrote."""
    return Result(_native.Fit.load(Path(folder)), Path(folder))
