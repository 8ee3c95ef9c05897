import pickle

import numpy as np
import pytest

import pdeid

X = np.linspace(0, 1, 33)
GRID = dict(t=np.linspace(0, 1, 11), x=X, boundary="neumann", device="cpu")
SYSTEM = dict(GRID, species=["a", "b"], diffusion=0.01)
START = dict(a=1 + 0.5 * np.cos(2 * np.pi * X), b="1 + 0.5*cos(pi*x)")


def exchange(a, b):
    return b - a * b, a * b - b


def noisy(states):
    return states + np.random.default_rng(0).normal(0, 1e-3, states.shape)


@pytest.fixture(scope="module")
def states():
    return pdeid.simulate(dict(b="a*b - b", a="b - a*b"), **SYSTEM, initial=START)


@pytest.fixture(scope="module")
def result(states):
    a, b = noisy(states)
    keys = SYSTEM | dict(diffusion=dict(a=0.01, b="unknown"), conserved=np.ones(2))
    return pdeid.fit(data=dict(a=a, b=b.T), axes=dict(a="tx", b="xt"), **keys)


def test_formulas_and_a_function_simulate_alike(states):
    decay = np.exp(-0.01 * np.pi**2)
    total = 2 + 0.5 * decay**4 * np.cos(2 * np.pi * X) + 0.5 * decay * np.cos(np.pi * X)
    np.testing.assert_allclose(states.sum(axis=0)[-1], total, atol=1e-4)
    np.testing.assert_allclose(pdeid.simulate(exchange, **SYSTEM, initial=START), states, atol=1e-6)


def test_the_law_takes_an_argument_for_each_input(states, result):
    assert result.law.inputs == ["a", "b"]
    assert np.std(result.law(*states) - exchange(*states)) < 0.01
    assert result.law(1, 1).shape == (2,)
    assert result.law([[1], [1.1]], [1, 1.1, 1.2]).shape == (2, 2, 3)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result.law))(1, 1.2), result.law(1, 1.2))
    assert result.diffusions == pytest.approx(dict(a=0.01, b=0.01), rel=0.1)
    np.testing.assert_allclose(result.state("b"), states[1].T, atol=3e-3)


def test_a_saved_system_opens_plots_and_runs_forward(states, result, tmp_path):
    result.save(tmp_path)
    loaded = pdeid.load(tmp_path)
    assert loaded.names() == result.names() == ["reaction", "state_0_a", "state_0_b"]
    np.testing.assert_array_equal(loaded["reaction"], result["reaction"])
    np.testing.assert_allclose(pdeid.simulate(loaded, **SYSTEM), states, atol=5e-3)
    labels = [axes.get_ylabel() for axes in loaded.plot().axes]
    assert {"f of a", "f of b", "a", "b"} <= set(labels)


def test_a_law_of_the_gradient_has_no_axis_of_species():
    keys = dict(GRID, gradient="square", diffusion=0.02)
    state = pdeid.simulate(lambda u, square: 0.05 * square, **keys, initial="cos(pi*x)")
    found = pdeid.fit(noisy(state), axes="tx", **keys)
    u, square, f = found["reaction"].T[:3]
    np.testing.assert_allclose(found.law(u, square), f, atol=1e-4)
    assert np.std(f - 0.05 * square) < 0.02


def test_the_outside_of_a_domain_is_ignored_and_not_drawn():
    keys = dict(GRID, diffusion=0.02, domain=X < 0.8)
    state = pdeid.simulate("-u", **keys, initial="cos(pi*x/0.796875)")
    found = pdeid.fit(np.where(X < 0.8, noisy(state), np.inf), axes="tx", initial="first_frame", **keys)
    assert found.law(0.5) == pytest.approx(-0.5, abs=0.01)
    drawn = found.plot().axes[1].collections[0].get_array()
    np.testing.assert_array_equal(drawn.mask[0], X > 0.8)


def test_a_law_that_does_not_suit_the_system_is_refused(result):
    for law, cause in [
        ("a", "one formula for each of a, b"),
        (dict(a="0", c="0"), "one formula for each of a, b"),
        (lambda a, b: [a], "1 values for 2 species"),
    ]:
        with pytest.raises(pdeid.InputError, match=cause):
            pdeid.simulate(law, **SYSTEM, initial=START)
    with pytest.raises(pdeid.InputError, match="species a, b, but the problem has u"):
        pdeid.simulate(result, **GRID, diffusion=1, initial=0)
    with pytest.raises(pdeid.InputError, match="takes a, b"):
        result.law(1)
    with pytest.raises(pdeid.InputError, match="slope"):
        result.law.slope(1)
    with pytest.raises(KeyError, match="the species are a, b"):
        result.state("u")
