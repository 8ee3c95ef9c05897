"""Writes data.npz for the synthetic examples: `python examples/make_data.py [NAME ...]`.

The states come from finite volumes or Fourier modes on a much finer grid and an adaptive integrator, so they
share no scheme with pdeid. Each example's problem.toml repeats its truth, for `pdeid study` and the tests.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy import cos, exp, pi
from numpy.typing import NDArray
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline, RectBivariateSpline

Array = NDArray[np.float64]
Data = dict[str, Array]
Random = np.random.Generator
EXAMPLES: dict[str, Callable[[Random], Data]] = {}


def example(make: Callable[[Random], Data]) -> Callable[[Random], Data]:
    EXAMPLES[make.__name__] = make
    return make


def centres(cells: int) -> Array:
    return (np.arange(cells) + 0.5) / cells


def laplacian(u: Array, axes: int) -> Array:
    """Over the last axes, on the unit box, with no flux through its faces."""
    total = np.zeros_like(u)
    for axis in range(-axes, 0):
        padded = np.concatenate([np.take(u, [0], axis), u, np.take(u, [-1], axis)], axis)
        total += np.diff(padded, 2, axis) * u.shape[axis] ** 2
    return total


def evolve(rate: Callable[[float, Array], Array], start: Array, times: Array) -> Array:
    """Solves u_t = rate(t, u) from t = 0. A single line is stiff, and has a band matrix."""
    method = {"method": "LSODA", "lband": 2, "uband": 2} if start.ndim == 1 else {"method": "RK45"}
    solution = solve_ivp(
        lambda t, u: rate(t, u.reshape(start.shape)).ravel(),
        (0, times[-1]),
        start.ravel(),
        t_eval=times,
        rtol=1e-8,
        atol=1e-10,
        **method,
    )
    return np.asarray(solution.y.T.reshape(len(times), *start.shape))


X = centres(1000)
NODES = np.linspace(0, 1, 81)
FRAMES = np.linspace(0, 1, 21)


def line(diffusion: float, law: Callable[[Array], Array], start: Array, times: Array = FRAMES) -> Array:
    """At NODES."""
    return on(NODES, evolve(lambda _, u: diffusion * laplacian(u, 1) + law(u), start, times))


def on(points: Array, states: Array) -> Array:
    return np.asarray(CubicSpline(X, states, axis=-1)(points))


def waves(first: int, second: int) -> Array:
    return 0.5 + 0.3 * cos(first * pi * X) + 0.15 * cos(second * pi * X)


def bistable(u: Array) -> Array:
    return 6 * u * (1 - u) * (u - 0.3)


def logistic(u: Array) -> Array:
    return 3 * u * (1 - u)


@example
def parameter_alpha(random: Random) -> Data:
    def run(alpha: float) -> Array:
        return line(0.004, lambda u: 3 * u / (alpha + u) - 2.5 * u, waves(2, 5))

    return {f"u{m}": random.normal(run(alpha), 0.01) for m, alpha in enumerate([0.2, 0.4, 0.6, 0.8, 0.5])}


@example
def kaczmarz(random: Random) -> Data:
    starts = [waves(1, 4), waves(2, 5), waves(3, 7), waves(4, 1)]
    return {f"u{m}": random.normal(line(0.004, bistable, start), 0.01) for m, start in enumerate(starts)}


@example
def boundary_trace(random: Random) -> Data:
    def rate(t: float, u: Array) -> Array:
        inflow = np.zeros_like(u)
        inflow[0] = 0.1 * 2.5 * t * len(u)
        return 0.1 * laplacian(u, 1) + inflow + 2 * u * (1 - u)

    states = evolve(rate, np.zeros_like(X), np.linspace(0, 2, 101))
    return {"u": random.normal(on(np.array([0.0, 1.0]), states), 0.003)}


@example
def final_time(random: Random) -> Data:
    start = 0.5 - 0.5 * cos(pi * X)
    return {
        "u": random.normal(line(0.002, lambda u: 2 * u * (1 - u) * (u - 0.3), start, np.ones(1))[0], 0.001)
    }


@example
def sensors(random: Random) -> Data:
    fine = centres(160)
    x, y = np.meshgrid(fine, fine, indexing="ij")
    start = 0.45 + 0.3 * cos(2 * pi * x) * cos(pi * y) + 0.13 * cos(3 * pi * y)
    states = evolve(lambda _, u: 0.01 * laplacian(u, 2) + bistable(u), start, np.linspace(0, 1, 41))
    places = random.uniform(0.03, 0.97, (24, 2))
    seen = np.array([RectBivariateSpline(fine, fine, state).ev(*places.T) for state in states])
    return {"positions": places, "u": random.normal(seen, 0.005)}


@example
def poisson_counts(random: Random) -> Data:
    start = 0.01 + 0.9 * exp(-(((X - 0.3) / 0.06) ** 2)) + 0.4 * exp(-(((X - 0.75) / 0.04) ** 2))
    states = evolve(lambda _, u: 0.001 * laplacian(u, 1) + logistic(u), start, np.linspace(0, 1, 41))
    return {"counts": random.poisson(8 * on(np.linspace(0, 1, 401), states)).astype(float)}


@example
def total_variation(random: Random) -> Data:
    potential = np.where((X > 0.206) & (X < 0.456), 1.0, 0) - np.where((X > 0.656) & (X < 0.906), 1.0, 0)
    starts = [waves(1, 4), waves(2, 5), waves(3, 7)]
    states = [line(0.002, lambda u: logistic(u) - potential * u, start) for start in starts]
    return {f"u{m}": random.normal(state, 0.01) for m, state in enumerate(states)}


@example
def constraints(random: Random) -> Data:
    potential = 2 * np.maximum(1 - ((X - 0.6) / 0.2) ** 2, 0) ** 2
    starts = [0.95 * exp(-(((X - at) / 0.12) ** 2)) for at in (0.35, 0.7)]
    states = [line(0.004, lambda u: logistic(u) - potential * u, start) for start in starts]
    return {f"u{m}": random.normal(state, 0.02) for m, state in enumerate(states)}


@example
def porous_fisher(random: Random) -> Data:
    start = 0.05 + 0.9 * exp(-(((X - 0.3) / 0.1) ** 4)) + 0.6 * exp(-(((X - 0.75) / 0.06) ** 2))
    states = evolve(lambda _, u: 0.01 * laplacian(u**2 / 2, 1) + logistic(u), start, np.linspace(0, 1, 61))
    return {"u": random.normal(on(np.linspace(0, 1, 401), states), 0.02)}


@example
def advection(random: Random) -> Data:
    fine = np.arange(144) / 144
    x, y = np.meshgrid(fine, fine, indexing="ij")
    start = 0.45 + 0.3 * cos(2 * pi * x) * cos(4 * pi * y) + 0.13 * cos(6 * pi * x + 2 * pi * y)
    wave = 2j * pi * np.fft.fftfreq(144, 1 / 144)
    symbol = 0.003 * (wave[:, None] ** 2 + wave**2) - 0.4 * wave[:, None] + 0.25 * wave
    states = evolve(lambda _, u: np.fft.ifft2(symbol * np.fft.fft2(u)).real + bistable(u), start, FRAMES)
    return {"u": random.normal(states[:, ::4, ::4], 0.01)}


def fourier_species(
    diffusions: list[float], law: Callable[[Array], list[Array]], start: Array, length: float, times: Array
) -> Array:
    """On a periodic interval or square. The species are the first axis of the start and of the result."""
    space = tuple(range(1, start.ndim))
    wave = 2 * pi * np.fft.fftfreq(start.shape[1], length / start.shape[1])
    symbol = np.multiply.outer(diffusions, -(wave**2 if start.ndim == 2 else wave[:, None] ** 2 + wave**2))

    def rate(_: float, u: Array) -> Array:
        return np.asarray(np.fft.ifftn(symbol * np.fft.fftn(u, axes=space), axes=space).real + law(u))

    return evolve(rate, start, times).swapaxes(0, 1)


@example
def gray_scott(random: Random) -> Data:
    fine = np.arange(96) / 96 * 0.48
    x, y = np.meshgrid(fine, fine, indexing="ij")
    seeds = exp(-(((x - 0.15) / 0.05) ** 2 + ((y - 0.17) / 0.03) ** 2))
    seeds += exp(-(((x - 0.33) / 0.03) ** 2 + ((y - 0.3) / 0.045) ** 2))

    def law(s: Array) -> list[Array]:
        return [-s[0] * s[1] ** 2 + 0.035 * (1 - s[0]), s[0] * s[1] ** 2 - 0.095 * s[1]]

    start = np.array([1 - 0.5 * seeds, 0.4 * seeds])
    u, v = fourier_species([2e-5, 1e-5], law, start, 0.48, np.linspace(0, 400, 41))[..., ::2, ::2]
    return {"u": random.normal(u, 0.02 * np.ptp(u)), "v": random.normal(v, 0.02 * np.ptp(v))}


@example
def hidden_species(random: Random) -> Data:
    x = np.arange(256) / 256
    start = np.array([1.5 * cos(2 * pi * x) + 0.4 * cos(6 * pi * x + 1), 0.3 * cos(2 * pi * x + 2)])

    def law(s: Array) -> list[Array]:
        return [s[0] - s[0] ** 3 / 3 - s[1], 0.3 * (s[0] + 0.2 - 0.6 * s[1])]

    u, _ = fourier_species([5e-4, 2e-4], law, start, 1, np.linspace(0, 12, 49))
    return {"u": random.normal(u[:, ::2], 0.03)}


@example
def binding(random: Random) -> Data:
    x = np.arange(192) / 192

    def law(s: Array) -> list[Array]:
        net = 3 * s[0] * s[1] - s[2]
        return [-net, -net, net]

    waves = [0.6 + 0.5 * cos(2 * pi * x), 0.6 + 0.5 * cos(6 * pi * x + 1), 0.4 + 0.35 * cos(4 * pi * x + 2)]
    states = fourier_species([0.004, 0.002, 0.0005], law, np.array(waves), 1, np.linspace(0, 1, 31))
    return {name: random.normal(state[:, ::2], 0.005) for name, state in zip("abc", states, strict=True)}


@example
def steepening(random: Random) -> Data:
    x = np.arange(384) / 384
    wave = 2j * pi * np.fft.fftfreq(384, 1 / 384)

    def law(s: Array) -> list[Array]:
        return [s[0] * (1 - s[0]) - 0.3 * s[0] * np.fft.ifft(wave * np.fft.fft(s[0])).real]

    start = np.array([0.5 + 0.3 * cos(2 * pi * x) + 0.15 * cos(6 * pi * x + 1)])
    (u,) = fourier_species([0.002], law, start, 1, np.linspace(0, 1, 41))
    return {"u": random.normal(u[:, ::3], 0.01)}


def through_medium(u: Array, medium: Array) -> Array:
    """The divergence of the medium times the gradient, by finite volumes on the unit box."""
    total = np.zeros_like(u)
    for axis in range(u.ndim):
        b, values, change = (np.moveaxis(array, axis, 0) for array in (medium, u, total))
        flux = 2 * b[1:] * b[:-1] / (b[1:] + b[:-1] + 1e-300) * np.diff(values, axis=0) * len(b) ** 2
        change[:-1] += flux
        change[1:] -= flux
    return total


@example
def diffusion_field(random: Random) -> Data:
    medium = exp(0.8 * cos(2 * pi * X + 1))

    def run(start: Array) -> Array:
        states = evolve(lambda _, u: 0.003 * through_medium(u, medium) + bistable(u), start, FRAMES)
        return on(np.linspace(0, 1, 161), states)

    return {f"u{m}": random.normal(run(waves(*k)), 0.005) for m, k in enumerate([(3, 8), (6, 11)])}


@example
def rooms(random: Random) -> Data:
    x, y = np.meshgrid(centres(40), centres(40), indexing="ij")
    inside = (np.hypot(x - 0.5, y - 0.5) < 0.48) & ((abs(x - 0.5) > 0.04) | (abs(y - 0.4) < 0.12))
    x, y = np.meshgrid(centres(200), centres(200), indexing="ij")
    medium = np.kron(inside, np.ones((5, 5))).astype(np.float64)
    start = 0.45 + 0.3 * cos(3 * pi * x) * cos(2 * pi * y) + 0.13 * cos(5 * pi * y)
    states = evolve(lambda _, u: 0.004 * through_medium(u, medium) + bistable(u), start, FRAMES)
    return {"inside": inside, "u": np.where(inside, random.normal(states[:, 2::5, 2::5], 0.01), np.nan)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(EXAMPLES))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--into", type=Path, default=Path(__file__).parent)
    arguments = parser.parse_args()
    for name in arguments.names:
        data = EXAMPLES[name](np.random.default_rng(arguments.seed))
        (arguments.into / name).mkdir(parents=True, exist_ok=True)
        narrow = {key: array.astype(np.float32) for key, array in data.items()}
        np.savez_compressed(arguments.into / name / "data.npz", allow_pickle=False, **narrow)


if __name__ == "__main__":
    main()
