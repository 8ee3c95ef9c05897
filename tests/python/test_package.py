import ctypes
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import weakref

import numpy as np
import pytest
from pages import ROOT, snippets

import pdeid

T = np.linspace(0, 4, 9)
X = np.linspace(0, 8, 33)
GRID = dict(t=T, x=X, boundary="neumann")
KEYS = dict(GRID, axes="tx", diffusion="unknown", device="cpu")
ENDLESS = dict(KEYS, method="landweber", landweber={"stopping": "count"}, max_iterations=10**9)


@pytest.fixture(scope="module")
def data():
    """Exact in float32."""
    clean = pdeid.simulate("u*(1 - u)", **GRID, diffusion=0.1, initial=np.exp(-(X**2) / 4))
    return (clean + np.random.default_rng(0).normal(0, 1e-3, clean.shape)).astype(np.float32).astype(float)


@pytest.fixture(scope="module")
def result(data):
    return pdeid.fit(data, **KEYS)


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


def test_the_page_runs_as_written(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, text in snippets("python.md"):
        if language == "python":
            exec(text, names)
    u = np.linspace(0.05, 0.95)
    np.testing.assert_allclose(names["result"].law(u), u * (1 - u), atol=0.005)
    np.testing.assert_allclose(names["both"].law(u), u * (1 - u), atol=0.005)
    assert names["later"].shape == (3, 101)
    assert names["quick"].summary["stop_reason"] == "cancelled"
    assert (tmp_path / "fit.png").stat().st_size > 10_000


def test_a_fit_finds_the_truth(result, data):
    assert result.converged
    assert result.diffusion == pytest.approx(0.1, rel=0.05)
    np.testing.assert_allclose(result["state_0"], data, atol=5e-3)
    u, f, lower, upper = result["reaction"].T
    np.testing.assert_allclose(f, u * (1 - u), atol=0.005)
    np.testing.assert_allclose(result.law(u), f, atol=1e-6)
    assert np.all(lower < upper)
    with pytest.raises(KeyError, match="state_0"):
        result["potential"]


def test_the_law_takes_any_shape_and_survives_pickling(result):
    law = pickle.loads(pickle.dumps(result.law))
    u = np.linspace(0.1, 0.9, 70_001 * 2).reshape(-1, 2).T
    np.testing.assert_allclose(law(u), u * (1 - u), atol=0.005)
    np.testing.assert_allclose(law.slope(u), (law(u + 1e-4) - law(u - 1e-4)) / 2e-4, atol=1e-5)
    assert isinstance(law(0.5), float) and law(0.5) == result.law([0.5])[0]
    assert np.isnan(law(np.nan)) and law([]).shape == (0,)


def test_every_form_of_an_array_gives_the_same_result(result, data):
    import jax.numpy as jnp

    padded = np.zeros((9, 66))
    padded[:, ::2] = data
    frozen = data.copy()
    frozen.flags.writeable = False
    forms = [data.astype(np.float32), data.astype(">f8"), np.asfortranarray(data), padded[:, ::2], frozen]
    for form in [*forms, OnlyDLPack(data), jnp.asarray(data)]:
        assert pdeid.fit(form, **KEYS).diffusion == result.diffusion
    turned = pdeid.fit(data.T[::-1], **KEYS | dict(axes="xt", x=X[::-1]))
    np.testing.assert_array_equal(turned["state_0"], result["state_0"].T[::-1])


def test_masked_and_integer_arrays_mean_what_they_say(data):
    counts = np.rint(data * 1000).astype(np.int16)
    hidden = np.arange(data.size).reshape(data.shape) % 7 == 0
    wanted = pdeid.fit(np.where(hidden, np.nan, counts), **KEYS, scale=1e-3).diffusion
    assert (
        pdeid.fit(np.ma.array(np.where(hidden, 999, counts), mask=hidden), **KEYS, scale=1e-3).diffusion
        == wanted
    )


def test_data_are_borrowed_not_copied(result, data):
    for memory in (np.zeros(data.shape), np.zeros(data.shape[::-1], np.float32).T):
        problem = pdeid._problem.read_problem(OnlyDLPack(memory), KEYS, None, needs_data=True)
        memory[:] = data
        assert pdeid.Result(problem.fit(lambda *step: True)[0]).diffusion == result.diffusion
    own = data.copy()
    alive = weakref.ref(own)
    found = pdeid.fit(own, **KEYS)
    del own
    assert alive() is not None
    del found
    gc.collect()
    assert alive() is None


class PretendsToBeOnAGpu:
    """Exports host memory under CUDA's device type, and records the stream that it is asked for."""

    def __init__(self, array):
        self.array, self.dtype, self.ndim, self.streams = array, array.dtype, array.ndim, []

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream):
        self.streams.append(stream)
        capsule = self.array.__dlpack__()
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_int32.from_address(tensor + ctypes.sizeof(ctypes.c_void_p)).value = 2
        return capsule


@pytest.mark.parametrize("attribute, handle", [(None, 1), ("cuda_stream", 1), ("ptr", 2)])
def test_a_gpu_array_is_asked_for_in_the_right_stream(data, attribute, handle):
    """Only the handles of CUDA's default streams are used, since a real GPU may be there."""
    stream = attribute and type("Stream", (), {attribute: 0 if handle == 1 else handle})()
    array = PretendsToBeOnAGpu(data)
    with pytest.raises((pdeid.InputError, RuntimeError), match="GPU|CUDA"):
        pdeid.fit(array, **KEYS, stream=stream)
    assert array.streams == [handle]


def test_other_threads_run_during_a_fit(data):
    """With switching all but off, the ticker runs only while the lock is given up."""
    ticks, seen, over = [0], [], threading.Event()

    def tick():
        while not over.is_set():
            ticks[0] += 1
            time.sleep(0)

    def note(step):
        seen.append(ticks[0])
        return seen[-1] == seen[0] and len(seen) < 10_000

    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    ticker = threading.Thread(target=tick)
    ticker.start()
    try:
        pdeid.fit(data, **ENDLESS, progress=note)
    finally:
        over.set()
        ticker.join()
        sys.setswitchinterval(interval)
    assert seen[-1] > seen[0]


def test_ctrl_c_ends_a_fit_and_keeps_its_iterate(data):
    timer = threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(pdeid.Interrupted) as caught:
        timer.start()
        pdeid.fit(data, **ENDLESS)
    signal.signal(signal.SIGINT, previous)
    assert caught.value.result.summary["stop_reason"] == "cancelled"
    assert caught.value.result["state_0"].shape == data.shape


def test_errors_in_callbacks_come_through(data):
    with pytest.raises(ZeroDivisionError):
        pdeid.fit(data, **ENDLESS, progress=lambda step: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        pdeid.simulate(lambda u: 1 / 0, **GRID, diffusion=1, initial="x")


def test_simulation_takes_formulas_functions_and_results(result, data):
    keys = dict(t=[0, 1], x=[0, 1, 2], boundary="neumann", diffusion=0, initial=np.array([1, 2, 3]))
    wanted = np.outer([1, np.exp(-2)], [1, 2, 3])
    np.testing.assert_allclose(pdeid.simulate(lambda u: -2 * u, **keys), wanted, atol=1e-4)
    np.testing.assert_allclose(pdeid.simulate("-alpha*u", **keys, alpha=np.array([2.0])), wanted, atol=1e-4)
    np.testing.assert_allclose(pdeid.simulate(result, data, **KEYS), data, atol=0.01)


def test_a_saved_result_opens_in_python_and_in_the_command(result, data, tmp_path):
    result.save(tmp_path / "result")
    assert "<html" in (tmp_path / "result/report.html").read_text()
    loaded = pdeid.load(tmp_path / "result")
    assert loaded.summary == result.summary
    assert set(result.names()) - set(loaded.names()) == {"weights"}
    for name in loaded.names():
        np.testing.assert_array_equal(loaded[name], result[name])
    assert loaded.law(0.3) == result.law(0.3)

    np.save(tmp_path / "u.npy", data)
    (tmp_path / "p.toml").write_text(
        'grid = {t = [0, 4], x = [0, 8], boundary = "neumann"}\nmodel.diffusion = "unknown"\n'
        'experiment = [{data = "u.npy", axes = "tx"}]'
    )
    command = [sys.executable, "-m", "pdeid", "simulate", "p.toml", "--from", "result", "--out", "forward"]
    subprocess.run(command, cwd=tmp_path, check=True)
    np.testing.assert_array_equal(
        np.load(tmp_path / "forward/state_0.npy"), pdeid.simulate(loaded, tmp_path / "p.toml")
    )
    assert pdeid.fit(tmp_path / "p.toml", device="cpu").diffusion == result.diffusion
    assert subprocess.run([*command[:3], "check", "absent.toml"], capture_output=True).returncode == 2


def test_a_loaded_result_has_the_curves_of_learnt_factors(data, tmp_path):
    found = pdeid.fit(data, **KEYS, diffusion_factor="unknown", time_factor="unknown", max_iterations=1)
    found.save(tmp_path)
    for name in ("diffusion", "time_factor"):
        np.testing.assert_array_equal(pdeid.load(tmp_path)[name], found[name])


def test_a_law_of_alpha_comes_with_each_experiment(tmp_path):
    shared = dict(GRID, diffusion=0.1, initial="exp(-x^2/4)", axes="tx", device="cpu")
    noise = np.random.default_rng(1).normal(0, 1e-3, (9, 33))
    runs = [
        dict(alpha=a, data=pdeid.simulate("alpha*u*(1 - u)", **shared, alpha=a) + noise)
        for a in (0.5, 1, 1.5)
    ]
    found = pdeid.fit(experiment=runs, **shared)
    assert found.law.at(1.25)(0.5) == pytest.approx(1.25 / 4, rel=0.02)
    u, f = found["reaction_2"].T[:2]
    np.testing.assert_allclose(found.law.at(1.5)(u), f, atol=1e-5)
    with pytest.raises(pdeid.InputError, match="depends on alpha"):
        found.law(0.5)
    found.save(tmp_path)
    again = pdeid.simulate(pdeid.load(tmp_path), **shared, alpha=1.5)
    np.testing.assert_allclose(again, runs[2]["data"], atol=0.01)
    assert len(found.plot_law().lines) == 3


def test_sensors_and_their_data_may_be_arrays(data):
    keys = KEYS | dict(axes="st", diffusion=0.1, initial="exp(-x^2/4)", observe={"sensors": X[1::2]})
    found = pdeid.fit(data.T[1::2], **keys)
    np.testing.assert_allclose(found["predicted_0"], data.T[1::2], atol=0.01)
    np.testing.assert_allclose(found["state_0"], data, atol=0.01)
    np.testing.assert_allclose(found.plot().axes[1].collections[0].get_array(), data, atol=0.01)


def test_a_plot_shows_the_state_the_right_way_up(data):
    plane = data[:, ::-1, None].repeat(3, 2).transpose(2, 0, 1)
    found = pdeid.fit(plane, **KEYS | dict(axes="ytx", x=X[::-1], y=[0, 1]), max_iterations=2)
    np.testing.assert_allclose(found.plot().axes[1].collections[0].get_array(), [data[-1]] * 3, atol=0.03)


@pytest.mark.parametrize(
    "keys, cause",
    [
        (dict(difusion=1), 'difusion: unknown key; did you mean "diffusion"'),
        (dict(method="tikonov"), '^solver.method: "tikonov" is not a choice'),
        (dict(axes="xt"), "grid.t: there are 9 coordinates, but the data have 33"),
        (dict(axes=None), '"axes" is missing'),
        (dict(data=1), "given twice"),
        (dict(solver=3), "solver: expected a mapping"),
        (dict(known_sink=np.sin), "as a formula in quotes"),
        (dict(known_sink='u"\n[x]\\\x7f'), "is not a formula"),
        (dict(potential=X[1:]), r"model.potential: the array has shape \(32\)"),
        (dict(potential=X * 1j), "complex"),
        (dict(mask=np.array(["a"])), "expected numbers"),
        (dict(weights=np.zeros((0, 3))), "is empty"),
        (dict(noise=float("nan")), "expected a finite number"),
        (dict(stream="fast"), "expected a CUDA stream"),
    ],
)
def test_bad_input_names_its_cause(data, keys, cause):
    with pytest.raises(pdeid.InputError, match=cause):
        pdeid.fit(data, **KEYS | keys)


def test_bad_files_and_endless_nesting_are_refused(tmp_path):
    with pytest.raises(pdeid.InputError, match="cannot be read"):
        pdeid.fit(tmp_path / "absent.toml")
    with pytest.raises(pdeid.InputError, match="cannot be read"):
        pdeid.load(tmp_path)
    loop = {}
    loop["grid"] = loop
    with pytest.raises(pdeid.InputError, match="nested more than"):
        pdeid.fit(loop)
