"""Adam and L-BFGS for solve_peer.py, as loops that JAX compiles whole."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.example_libraries import optimizers
from peer_model import Tensor

MOST_TRIALS, HISTORY = 500, 10

Objective = Callable[[Tensor], tuple[Tensor, Tensor]]


def adam(objective: Objective, x: Tensor, steps: Tensor) -> Tensor:
    """The unknowns are whitened, so the cost tells how far they have to go."""
    start, update, position = optimizers.adam(1)

    def step(k: Tensor, carry: Any) -> Any:
        state, length = carry
        value, gradient = objective(length * position(state))
        return update(k, gradient, state), jnp.where(k == 0, 0.1 * jnp.sqrt(value / len(x)), length)

    state, length = jax.lax.fori_loop(0, steps, step, (start(x), jnp.zeros((), x.dtype)))
    return length * position(state)


def lbfgs(objective: Objective, x: Tensor) -> tuple[Tensor, Tensor]:
    """Each trip tries one point, and halves the step if that fails. Returns the end and the trips.

    It stops when the recent steps have gained less than a tenth of a noise variance. Gains are taken from the
    slopes at both ends of a step, since rounding hides them in the cost."""

    def direction(s: dict[str, Tensor]) -> Tensor:
        def row(k: Tensor) -> Tensor:
            return (s["count"] - 1 - k) % HISTORY

        def back(k: Tensor, carry: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
            q, alphas = carry
            alpha = s["rho"][row(k)] * (s["steps"][row(k)] @ q)
            return q - alpha * s["changes"][row(k)], alphas.at[k].set(alpha)

        def forth(j: Tensor, q: Tensor) -> Tensor:
            k = HISTORY - 1 - j
            return q + (alphas[k] - s["rho"][row(k)] * (s["changes"][row(k)] @ q)) * s["steps"][row(k)]

        q, alphas = jax.lax.fori_loop(0, HISTORY, back, (-s["gradient"], 0 * s["rho"]))
        return jax.lax.fori_loop(0, HISTORY, forth, s["scale"] * q)

    def trip(s: dict[str, Tensor]) -> dict[str, Tensor]:
        step = s["length"] * direction(s)
        value, gradient = objective(s["x"] + step)
        change, gain = gradient - s["gradient"], -(gradient + s["gradient"]) @ step / 2
        # The first trip has no gradient yet, so it stays where it is.
        good = (s["trips"] == 0) | ((gain > 0) & (value <= s["value"] * (1 + 1e-4)))
        curvature, row = step @ change, s["count"] % HISTORY
        learn = good & (curvature > 0)
        return {
            "x": jnp.where(good, s["x"] + step, s["x"]),
            "value": jnp.where(good, value, s["value"]),
            "gradient": jnp.where(good, gradient, s["gradient"]),
            "steps": s["steps"].at[row].set(jnp.where(learn, step, 0)),
            "changes": s["changes"].at[row].set(jnp.where(learn, change, 0)),
            "rho": s["rho"].at[row].set(jnp.where(learn, 1 / curvature, 0)),
            "scale": jnp.where(learn, curvature / (change @ change), s["scale"]),
            "count": s["count"] + learn,
            "length": jnp.where(good, 1, s["length"] / 2),
            "gains": s["gains"].at[s["trips"] % len(s["gains"])].set(jnp.where(good, gain, 0)),
            "trips": s["trips"] + 1,
        }

    one, history = jnp.ones((), x.dtype), jnp.zeros((HISTORY, len(x)), x.dtype)
    start = {
        "x": x,
        "value": one,
        "gradient": 0 * x,
        "steps": history,
        "changes": history,
        "rho": history[:, 0],
    }
    start |= {"scale": one / 4, "count": 0, "length": one, "gains": jnp.ones(20, x.dtype), "trips": 0}
    end = jax.lax.while_loop(lambda s: (s["trips"] < MOST_TRIALS) & (s["gains"].sum() > 0.05), trip, start)
    return end["x"], end["trips"]
