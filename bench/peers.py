#!/usr/bin/env python3
"""Runs one peer and prints its result as JSON. Each run is a process, so that none keeps the GPU's memory.

  peers.py given jax|torch|torch-compile SIZE MODE ...    landweber_peer.py, in the fastest of the modes
  peers.py best jax|torch SCENARIO [CHOICE=WAY,... ...]   fast_landweber.py, with its ways chosen by timing
  peers.py check jax|torch FILE [all]                     its iterates against `pdeid_bench iterates`
  peers.py network SIZE                                   a 1-32-32-1 network's value and gradients in JAX
  peers.py peak                                           the arithmetic rate of a large matrix product

A size is written as for pdeid_bench, and so is a scenario: a size, or in JAX one with a term, as in
64x64x32,gradient,units=96. JAX_PLATFORMS=cpu and CUDA_VISIBLE_DEVICES= keep the peers off the GPU.
"""

import dataclasses
import functools
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fast_landweber
import landweber_peer
import numpy as np
from bench_sizes import parse_size
from peer_frameworks import FRAMEWORKS, Jax, State
from peer_model import Line, Tensor, median_seconds, network, random_layers
from peer_workload import Workload

Record = dict[str, Any]


def batch_for(points: int, on_gpu: bool) -> int:
    """Enough iterations in a call for the call not to count."""
    return int(np.clip((3e8 if on_gpu else 2e7) / points, 5, 200))


def fastest(timers: dict[str, Callable[[], float]]) -> dict[str, float]:
    """Times each way. One that fails, as for lack of memory, is reported and left out."""
    times = {}
    for name, timer in timers.items():
        try:
            times[name] = timer()
        except (RuntimeError, MemoryError) as error:
            print(f"{name} failed: {str(error)[:300]}", file=sys.stderr)
    if not times:
        sys.exit("every way failed")
    return dict(sorted(times.items(), key=lambda item: item[1]))


def require_finite(finite: bool) -> None:
    if not finite:
        raise RuntimeError("the iterate is not finite")


def winner(times: dict[str, float]) -> Record:
    way = min(times, key=lambda name: times[name])
    return {"seconds": times[way], "way": way, "all": times}


def given(name: str, size: str, *modes: str) -> Record:
    shape, steps, points = parse_size(size)
    batch = batch_for(points, FRAMEWORKS[name.split("-")[0]]().on_gpu)

    def timer(mode: str) -> float:
        if name == "jax":
            run = landweber_peer.jax_runner(mode, steps, shape, batch)
        else:
            run = landweber_peer.torch_runner(mode, steps, shape, batch, name == "torch-compile")
        return median_seconds(lambda: require_finite(run())) / batch

    return winner(fastest({mode: functools.partial(timer, mode) for mode in modes}))


def spelt(variant: dict[str, str]) -> str:
    return " ".join(f"{choice}={way}" for choice, way in variant.items())


def best(name: str, scenario: str, *fixed: str) -> Record:
    """Tries the ways of one choice after another, and keeps each that wins. `fixed` narrows a choice, unless
    the scenario has none of those ways."""
    workload = Workload(name, scenario)
    framework, choices, every = workload.framework, workload.choices(), workload.choices()
    for word in fixed:
        choice, listed = word.split("=")
        choices[choice] = [way for way in listed.split(",") if way in every[choice]] or every[choice]

    @functools.cache
    def timer(words: str) -> float:
        variant = dict(word.split("=") for word in words.split())
        # The network at every point takes so long that one iteration hides the call.
        batch = 1 if variant.get("law", "").isdigit() else batch_for(workload.points, framework.on_gpu)
        iteration, start = workload.iteration(variant)
        run = framework.loop(iteration.step, start, iteration.constants, batch)
        last: State = {}
        seconds = median_seconds(lambda: last.update(run())) / batch
        require_finite(bool(framework.xp.isfinite(last["modes"]).all()))
        return seconds

    variant, times = {choice: ways[0] for choice, ways in choices.items()}, {}
    for choice, ways in choices.items():
        rivals = [spelt({**variant, choice: way}) for way in ways]
        times.update(fastest({words: functools.partial(timer, words) for words in rivals}))
        variant = dict(word.split("=") for word in winner(times)["way"].split())
    return winner(times)


def read_dump(dump: Record) -> tuple[fast_landweber.Problem, list[dict[str, Tensor]]]:
    """pdeid scales u to (0, 1). The peer adds a shift back, so that the faces' values are zero."""
    shape, shift, levels = dump["shape"], dump["offset"] / dump["range"], len(dump["times"])
    data, observed = np.zeros((levels, *shape)), np.zeros(levels)
    data[dump["frame_levels"]] = np.reshape(dump["samples"], (-1, *shape)) / dump["range"]
    observed[dump["frame_levels"]] = 1
    problem = fast_landweber.Problem(
        lines=[Line(n, dump["side"] / n, "dirichlet") for n in shape],
        times=np.array(dump["times"]),
        data=data,
        observed=observed,
        knots=np.array(dump["knots"]),
        step=1,
        shift=shift,
        **{key: dump[key] for key in ("diffusion", "equation_weight", "kappa", "potential_bounds")},
    )
    iterates = [
        {
            "state": np.reshape(iterate["state"], data.shape) + shift,
            "initial": np.reshape(iterate["initial"], shape) + shift,
            "potential": np.reshape(iterate["potential"], shape),
            "source": np.reshape(iterate["source"], shape),
            "weights": np.array(iterate["weights"]),
        }
        for iterate in dump["iterates"]
    ]
    return problem, iterates


def check(name: str, path: str, every_way: str = "") -> Record:
    """The largest difference in any unknown after any iteration, relative to how far that unknown has moved.

    The plain iteration has one step size, which pdeid finds by a power iteration. It is read off the length
    of the state's first step, and is all that the peer takes from pdeid's iterates after the start.
    """
    framework = FRAMEWORKS[name]("float64")
    problem, (start, *wanted) = read_dump(json.loads(Path(path).read_text()))

    def iterates(problem: fast_landweber.Problem, variant: dict[str, str], count: int) -> list[Record]:
        law = fast_landweber.network_law(framework, problem, variant)
        iteration = fast_landweber.Iteration(framework, problem, variant, law)
        run = framework.loop(iteration.step, iteration.start(start), iteration.constants, 1)
        found = []
        for _ in range(count):
            state = dict(run())
            state["state"] = iteration.mesh.from_modes(state.pop("modes"))
            found.append({key: framework.numpy(value).copy() for key, value in state.items()})
        return found

    choices = fast_landweber.choices(framework)
    # Between them, these variants take every way of every choice.
    variants = [
        {choice: ways[k % len(ways)] for choice, ways in choices.items()}
        for k in range(max(map(len, choices.values())) if every_way else 1)
    ]
    unit_step = iterates(problem, variants[0], 1)[0]["state"] - start["state"]
    size = float(np.linalg.norm(wanted[0]["state"] - start["state"]) / np.linalg.norm(unit_step))
    differences = [
        np.abs(ours[key] - theirs[key]).max() / np.abs(wanted[-1][key] - start[key]).max()
        for variant in variants
        for ours, theirs in zip(
            iterates(dataclasses.replace(problem, step=size), variant, len(wanted)), wanted, strict=True
        )
        for key in start
    ]
    return {"difference": float(np.max(differences)), "iterations": len(wanted), "step": size}


def direct_network(size: str) -> Record:
    """Values, slopes and the weights' gradient in full float32, in chunks of the fastest length."""
    framework = Jax()
    jax, xp = framework.jax, framework.xp
    jax.config.update("jax_default_matmul_precision", "highest")
    layers = jax.tree.map(framework.array, random_layers(fast_landweber.WIDTHS))
    points = parse_size(size).points

    @jax.jit
    def evaluate(layers: Any, u: Tensor, cotangent: Tensor) -> Any:
        def chunk(total: Any, inputs: tuple[Tensor, Tensor]) -> Any:
            value, pull_back = jax.vjp(functools.partial(network, xp), layers, inputs[0])
            gradient, weighted_slope = pull_back(inputs[1])
            return jax.tree.map(xp.add, total, gradient), (value, weighted_slope)

        return jax.lax.scan(chunk, jax.tree.map(xp.zeros_like, layers), (u, cotangent))

    def timer(length: int) -> float:
        u = framework.array(np.random.default_rng(0).random((points // length, length), dtype="f4"))
        return median_seconds(lambda: jax.block_until_ready(evaluate(layers, u, u))) * points / u.size

    lengths = {min(2**power, points) for power in ((16, 19, 22, 24) if framework.on_gpu else (10, 13, 16))}
    return winner(fastest({f"chunks of {n}": functools.partial(timer, n) for n in sorted(lengths)}))


def peak() -> Record:
    """Operations a second in float32, and on a GPU in TF32 as well."""
    framework = Jax()
    n = 8192 if framework.on_gpu else 2048
    host = np.random.default_rng(0).random((n, n), dtype="f4")
    a = framework.array(host)

    def rate(precision: str) -> float:
        product = framework.jax.jit(functools.partial(framework.xp.matmul, precision=precision))
        return 2 * n**3 / median_seconds(lambda: product(a, a).block_until_ready())

    if framework.on_gpu:
        return {"float32": rate("highest"), "TF32": rate("tensorfloat32")}
    return {"float32": max(rate("highest"), 2 * n**3 / median_seconds(lambda: host @ host))}


def main() -> None:
    commands: dict[str, Callable[..., Record]] = {
        "given": given,
        "best": best,
        "check": check,
        "network": direct_network,
        "peak": peak,
    }
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    print(json.dumps(commands[sys.argv[1]](*sys.argv[2:])))


if __name__ == "__main__":
    main()
