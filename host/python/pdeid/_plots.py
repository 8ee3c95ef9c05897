"""Plots of a result. Only this module needs matplotlib."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ._result import Result


def joint_law(result: Result, axes: Axes, species: str) -> Axes:
    """As colours over two inputs, and against the species itself if there are more."""
    inputs, columns = result.law.inputs, result["reaction"].T
    own = result.law.species.index(species)
    f, label = columns[len(inputs) + own], f"f of {species}"
    if len(inputs) == 2:
        axes.figure.colorbar(axes.scatter(columns[0], columns[1], c=f, s=12), ax=axes, label=label)
        axes.set(xlabel=inputs[0], ylabel=inputs[1])
    else:
        axes.scatter(columns[own], f, s=6)
        axes.set(xlabel=species, ylabel=label)
    return axes


def law(result: Result, axes: Axes | None, species: str) -> Axes:
    if species not in result.law.species:
        raise KeyError(f"{species}; the species are {', '.join(result.law.species)}")
    axes = axes or plt.subplots(layout="constrained")[1]
    if len(result.law.inputs) > 1:
        return joint_law(result, axes, species)
    own = [m for m in range(len(result.summary["experiments"])) if f"reaction_{m}" in result]
    curves = {f"experiment {m}": f"reaction_{m}" for m in own} or {"learnt law": "reaction"}
    for label, name in curves.items():
        u, f, *band = result[name].T
        (line,) = axes.plot(u, f, label=label)
        if band:
            caption = None if own else "95% band"
            axes.fill_between(u, band[0], band[1], color=line.get_color(), alpha=0.25, lw=0, label=caption)
    axes.set(xlabel="u", ylabel="f(u)")
    axes.legend(frameon=False)
    return axes


def state(result: Result, experiment: int, species: str, axes: Axes) -> None:
    """Over space and time in one dimension. Otherwise at the last time, and in the middle along z."""
    entry = experiment * len(result.law.species) + result.law.species.index(species)
    grid, own = result.summary["grid"], result.summary["experiments"][entry]
    positions = {"t": np.array(own["times"])}
    positions |= {name: np.linspace(axis["first"], axis["last"], axis["size"]) for name, axis in grid.items()}
    sizes = [len(positions[letter]) + (letter in own["repeats_end"]) for letter in own["axes"]]
    values = result.state(species, experiment).reshape(sizes)
    if result.summary.get("has_domain"):
        # The state is exactly zero outside, at every time.
        values = np.where(values.any(axis=own["axes"].index("t"), keepdims=True), values, np.nan)
    values = np.flip(values, tuple(own["axes"].index(letter) for letter in own["descending"]))
    values = values.transpose([own["axes"].index(letter) for letter in positions])
    values = values[tuple(slice(len(along)) for along in positions.values())]
    upward, title = "t", "State"
    if "y" in grid:
        upward, title = "y", f"State at t = {own['times'][-1]:.4g}"
        values = (values[-1, :, :, values.shape[3] // 2] if "z" in grid else values[-1]).T
    mesh = axes.pcolormesh(positions["x"], positions[upward], values, shading="nearest", rasterized=True)
    axes.figure.colorbar(mesh, ax=axes, label=species)
    axes.set(xlabel="x", ylabel=upward, title=title)


def convergence(result: Result, axes: Axes) -> None:
    history = result.summary["history"]
    for key, label in (("misfit", "misfit"), ("residual", "scaled residual")):
        axes.semilogy([step["iteration"] for step in history], [step[key] for step in history], label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="iteration", title="Convergence")
    axes.legend()


def overview(result: Result, experiment: int) -> Figure:
    rows = len(result.law.species)
    figure, panels = plt.subplots(rows, 3, figsize=(13, 3.8 * rows), layout="constrained", squeeze=False)
    for species, row in zip(result.law.species, panels, strict=True):
        law(result, row[0], species).set_title("Law")
        state(result, experiment, species, row[1])
    convergence(result, panels[0, 2])
    for spare in panels[1:, 2]:
        spare.remove()
    return figure
