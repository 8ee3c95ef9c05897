"""Each JAX peer solves the equation that its row in docs/performance.md names, and descends its cost."""

import jax
import numpy as np
import peer_terms
import pytest
from fast_landweber import layers_of
from peer_model import network
from peer_workload import TRANSFER, Workload

SIZE, UNITS = "56x48x4", 8
WAYS = {"spread": "rows", "gather": "rows", "time": "product", "transform": "product", "law": "table"}
CASES = [(term, {}) for term in peer_terms.TERMS if term not in ("three_species", "gradient")] + [
    (
        "two_species",
        {"spread": "copies", "gather": "columns", "time": "sweep", "transform": "fft", "law": "levels"},
    ),
    ("three_species", {"law": "1000"}),
    ("gradient", {"law": "1000"}),
]
# Values away from the start, where most terms vanish.
FACTOR, VELOCITY, CONSTANTS = np.r_[0.3, 0.4, -0.2, 0.1, 0, 0, 0.05], np.r_[3.0, -2.0], np.r_[9.0, 1.5]


def solution(term, species):
    """A smooth state that meets the faces' conditions."""

    def along(x, first):
        if term == "robin":
            return np.sin(TRANSFER * x + np.pi / 4)
        return (
            np.cos(np.pi * x / 2) if term == "radial" and first else np.sin(np.pi * (1 + first * species) * x)
        )

    return lambda t, x, y: (1 + 3 * t) * along(x, True) * along(y, False)


def logarithm(x, y):
    return 0.5 * np.sin(3 * x + 2 * y)


def factor(x):
    total = 1 + sum(c * np.cos(np.pi * k * x) for k, c in enumerate(FACTOR))
    return np.logaddexp(0, 3 * total) / 3


def derivative(f, k, h=1e-4):
    return lambda *at: (f(*at[:k], at[k] + h, *at[k + 1 :]) - f(*at[:k], at[k] - h, *at[k + 1 :])) / (2 * h)


def equation(term, states, parameters, at):
    """u_t - ∇·(b ∇u) - f for each species, straight from the formulas."""
    t, x, _ = at
    u, slopes = states[0](*at), [derivative(states[0], k)(*at) for k in (1, 2)]
    inputs = {
        "gradient_square": [u, sum(s * s for s in slopes) / peer_terms.SLOPE_UNIT**2],
        "gradient": [u, *(s / peer_terms.SLOPE_UNIT for s in slopes)],
    }.get(term, [state(*at) for state in states])
    if len(inputs) > 1:
        weights, biases = peer_terms.hidden_layer(len(inputs), UNITS)
        f = (
            np.tanh(np.stack(inputs, -1) @ weights + biases) @ parameters["output"][:-1]
            + parameters["output"][-1]
        )
    elif term == "known_law":
        f = (CONSTANTS[0] * u * (1 - u / CONSTANTS[1]))[..., None]
    else:
        f = network(np, layers_of(parameters["weights"]), u)[..., None]
    if term == "advection":
        f = f - np.dot(np.stack(slopes, -1), VELOCITY)[..., None]
    b = {
        "diffusion_factor": lambda *at: factor((states[0](*at) + 2) / 4),
        "known_field": lambda t, x, y: 0.5 + x,
        "unknown_field": lambda t, x, y: np.exp(logarithm(x, y)),
        "radial": lambda t, x, y: x,
    }.get(term, lambda *at: 1)

    def left_side(s, state):
        fluxes = {k: lambda *at, k=k: b(*at) * derivative(state, k)(*at) for k in (1, 2)}
        diffusion = sum(derivative(flux, k)(*at) for k, flux in fluxes.items()) / (
            x if term == "radial" else 1
        )
        g = factor(t / t.max()) if term == "time_factor" else 1
        return derivative(state, 0)(*at) - g * (diffusion / (s + 1) ** 2 + f[..., s])

    return np.stack([left_side(s, state) for s, state in enumerate(states)], 1)


class Peer:
    def __init__(self, term, ways):
        self.term, self.workload = term, Workload("jax", f"{SIZE},{term},float64,units={UNITS}")
        self.problem = self.workload.problem
        self.iteration, self.start = self.workload.iteration(WAYS | ways)
        self.mesh = self.iteration.mesh
        self.nodes = [(np.arange(line.size) + 0.5) / line.size for line in self.problem.lines]

        @jax.jit
        def run(state):
            residual, gradient = self.iteration.gradient(state, self.iteration.constants)
            return {
                "u": self.mesh.from_modes(state["modes"]),
                "residual": self.mesh.from_modes(residual),
                "modes": residual,
                "gradient": gradient,
                "next": self.iteration.step(state, self.iteration.constants),
            }

        self.run = lambda state: jax.tree.map(np.asarray, run(state))
        self.volumes = self.problem.lines[0].volumes()[:, None]

        rng = np.random.default_rng(0)
        self.at = np.meshgrid(self.problem.times, *self.nodes, indexing="ij")
        self.states = [solution(term, s) for s in range(np.size(self.problem.diffusion))]
        u = np.stack([state(*self.at) for state in self.states], 1).reshape(self.problem.data.shape)
        moved = {"factor": FACTOR, "velocity": VELOCITY, "constants": CONSTANTS}
        moved["logarithm"] = logarithm(self.at[1][0], self.at[2][0])
        self.point = {name: moved.get(name, np.asarray(value)) for name, value in self.start.items()}
        self.point["modes"] = np.asarray(self.mesh.to_modes(u))
        # A law about as strong as the diffusion.
        self.point["weights"] = (
            self.point["weights"] * np.r_[np.ones(len(self.point["weights"]) - 33), [20] * 33]
        )
        if "output" in self.point:
            self.point["output"] = 10 * rng.standard_normal(self.point["output"].shape)

    def cost(self, state):
        found, beta = self.run(state), self.problem.equation_weight
        metric = self.problem.diffusion * self.mesh.spectrum
        misfit = (self.volumes * (found["u"] - self.problem.data) ** 2).sum()
        tie = (self.volumes * (found["u"][0] - np.asarray(state["initial"])) ** 2).sum()
        return (beta * (self.mesh.host_steps * found["modes"] ** 2 / metric).sum() + misfit + beta * tie) / 2


@pytest.fixture(scope="module", params=CASES, ids=lambda case: "-".join([case[0], *case[1].values()]))
def peer(request):
    return Peer(*request.param)


def test_the_residual_is_that_of_the_equation(peer):
    at_levels = equation(peer.term, peer.states, peer.point, peer.at)
    wanted = (at_levels[1:] + at_levels[:-1]) / 2
    found = peer.run(peer.point)["residual"].reshape(wanted.shape)
    # The outer cells are of lower order, so they count only where the faces are the point.
    inner = np.ones([len(x) - 2 for x in peer.nodes], bool)
    judged = np.pad(inner, 1, constant_values=peer.term in ("robin", "radial"))
    if peer.term == "domain":
        radii = np.hypot(peer.at[1][0] - 0.5, peer.at[2][0] - 0.5)
        inside, judged = radii < peer_terms.RADIUS, radii < peer_terms.RADIUS - 0.03
        rate = derivative(peer.states[0], 0)(*peer.at)[0]
        law = network(np, layers_of(peer.point["weights"]), peer.states[0](*peer.at))
        assert np.allclose(found[0, 0][~inside], rate[~inside])
        # Nothing crosses the wall.
        assert np.isclose(found[0, 0][inside].sum(), (rate - (law[0] + law[1]) / 2)[inside].sum(), rtol=1e-4)
    assert np.abs(found - wanted)[..., judged].max() < 0.005 * np.abs(wanted).max()


def test_the_gradient_matches_differences_of_the_cost_in_every_block(peer):
    rng, gradient = np.random.default_rng(1), peer.run(peer.point)["gradient"]
    assert gradient.keys() == peer.point.keys()
    for name, value in peer.point.items():
        change = 1e-6 * rng.standard_normal(value.shape)
        rise = peer.cost(peer.point | {name: value + change}) - peer.cost(peer.point | {name: value - change})
        weights = peer.volumes if name in ("potential", "source", "initial") else 1
        assert rise / 2 == pytest.approx((weights * gradient[name] * change).sum(), rel=1e-3, abs=1e-10), name


def test_every_step_lowers_the_cost_and_moves_the_term(peer):
    state, costs = peer.start, []
    for _ in range(20):
        costs.append(peer.cost(state))
        state = peer.run(state)["next"]
    assert np.all(np.diff(costs) < 0)
    for name in state.keys() - peer.workload.unknowns.keys():
        assert np.any(state[name] != peer.start[name]), name
