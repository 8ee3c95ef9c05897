"""Learns the law f of u_t - D Δu + c u + h(u) = f(α, u) + φ from noisy data."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._native import InputError
from ._problem import Source, read_problem
from ._result import Law, Result, load

__all__ = ["InputError", "Interrupted", "Law", "Progress", "Result", "check", "fit", "load", "simulate"]
__version__ = _native.version


class Progress(NamedTuple):
    iteration: int
    misfit: float
    residual: float


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a fit, whose last iterate is `result`."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result = result


def fit(
    problem: Source = None,
    /,
    *,
    progress: Callable[[Progress], bool | None] | None = None,
    stream: Any = None,
    **keys: Any,
) -> Result:
    """Learns the law and the other unknowns. Failing to converge is a result, not an exception.

    `problem` is the data, a problem file's path, or a mapping of its tables. `keys` are the problem file's
    keys, or whole tables, and take precedence. `progress` cancels the fit by returning False. `stream` is the
    CUDA stream to work in.
    """

    def go_on(iteration: int, misfit: float, residual: float) -> bool:
        answer = progress(Progress(iteration, misfit, residual)) if progress else None
        return answer is None or bool(answer)

    found, raised = read_problem(problem, keys, stream, needs_data=True).fit(go_on)
    if isinstance(raised, KeyboardInterrupt):
        raise Interrupted(Result(found)) from None
    if raised is not None:
        raise raised
    return Result(found)


def check(problem: Source = None, /, *, stream: Any = None, **keys: Any) -> int:
    """Makes the checks that `fit` starts with, and returns about how many bytes it will need."""
    return read_problem(problem, keys, stream, needs_data=True).check()


def simulate(
    law: str | Mapping[str, str] | Result | Callable[..., Any],
    problem: Source = None,
    /,
    *,
    index: int = 0,
    stream: Any = None,
    **keys: Any,
) -> NDArray[np.float64]:
    """Runs the experiment `index` forward, and returns its state in the order of its axes.

    `law` is a formula, a function of the law's inputs, or a result, which also gives whatever the problem
    leaves unknown. For a system, formulas come in a mapping by species, a function returns the f of each, and
    the states are stacked along a first axis.
    """
    if index < 0:
        raise InputError(f"there is no experiment {index}")
    native = read_problem(problem, keys, stream, needs_data=False)
    learnt = law._fit if isinstance(law, Result) else None
    states = native.simulate(index, _native_law(law, native.species), learnt)
    if len({state.shape for state in states}) > 1:
        raise InputError('the species differ in their "axes", so their states cannot be stacked')
    return np.stack(states) if native.species else states[0]


def _native_law(
    law: str | Mapping[str, str] | Result | Callable[..., Any], species: list[str]
) -> list[str] | _native.Network | Callable[[list[float]], list[float]]:
    if isinstance(law, Result | Law):
        return (law.law if isinstance(law, Result) else law)._network
    if isinstance(law, str):
        return [law]
    if isinstance(law, Mapping):
        names = species or ["u"]
        if set(law) != set(names):
            raise InputError(f"expected one formula for each of {', '.join(names)}")
        return [str(law[name]) for name in names]
    return lambda inputs: [float(f) for f in law(*inputs)] if species else [float(law(*inputs))]
