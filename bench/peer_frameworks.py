"""What JAX and PyTorch each do in their own way, for the fast Landweber peer."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from peer_model import Tensor

State = dict[str, Any]
Step = Callable[[State, Tensor], State]


class Jax:
    """The iterations run in one jitted loop over donated buffers. On a GPU, XLA multiplies in TF32."""

    def __init__(self, dtype: str = "float32") -> None:
        import jax

        jax.config.update("jax_enable_x64", dtype == "float64")
        self.jax, self.xp, self.dtype, self.vjp = jax, jax.numpy, dtype, jax.vjp
        self.on_gpu = jax.default_backend() != "cpu"
        self.choices = {"time": ["product", "sweep"], "transform": ["batched", "product", "fft"]}

    def array(self, values: Tensor) -> Tensor:
        return self.xp.array(values, self.dtype)

    def numpy(self, v: Tensor) -> Tensor:
        return np.asarray(v)

    def to_index(self, v: Tensor) -> Tensor:
        return v.astype("int32")

    def arange(self, count: int) -> Tensor:
        return self.xp.arange(count, dtype="int32")

    def take(self, table: Tensor, index: Tensor) -> Tensor:
        return table.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)

    def add_at(self, count: int, index: Tensor, values: Tensor) -> Tensor:
        sums = self.xp.zeros((count, *values.shape[1:]), values.dtype)
        return sums.at[index].add(values, mode="promise_in_bounds", wrap_negative_indices=False)

    def pad_time(self, v: Tensor, low: int, high: int) -> Tensor:
        return self.xp.pad(v, [(low, high)] + [(0, 0)] * (v.ndim - 1))

    def recur(self, factors: Tensor, terms: Tensor, reverse: bool) -> Tensor:
        """x[n] = terms[n] + factors[n] x[n - 1], or x[n + 1] in reverse."""

        def advance(x: Tensor, row: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
            x = row[1] + row[0] * x
            return x, x

        rows = (factors, terms)
        return self.jax.lax.scan(advance, 0 * terms[0], rows, reverse=reverse, unroll=1 + 7 * self.on_gpu)[1]

    def differentiable(self, function: Callable[..., tuple[Any, Callable[..., Any]]]) -> Callable[..., Any]:
        """From a function that returns its value and its own pull-back. XLA merges the two calls."""
        wrapped = self.jax.custom_vjp(lambda *arguments: function(*arguments)[0])
        wrapped.defvjp(
            lambda *arguments: (wrapped(*arguments), arguments),
            lambda arguments, cotangent: function(*arguments)[1](cotangent),
        )
        return wrapped

    def loop(self, step: Step, start: State, data: Any, count: int) -> Callable[[], State]:
        """Each call runs `count` more iterations, and waits for them."""
        jax, state = self.jax, self.jax.tree.map(self.xp.copy, start)
        many = jax.jit(lambda x, y: jax.lax.fori_loop(0, count, lambda _, x: step(x, y), x), donate_argnums=0)

        def run() -> State:
            nonlocal state
            state = jax.block_until_ready(many(state, data))
            return state

        return run


class Torch:
    """The iteration is compiled and updates its state in place. A GPU replays it as a graph, with TF32."""

    def __init__(self, dtype: str = "float32") -> None:
        import torch

        torch.backends.cuda.matmul.allow_tf32 = True
        self.xp, self.dtype, self.vjp = torch, getattr(torch, dtype), torch.func.vjp
        self.on_gpu = torch.cuda.is_available()
        if os.environ.get("PDEID_REQUIRE_GPU") and not self.on_gpu:
            raise RuntimeError("PyTorch sees no GPU")
        self.device = "cuda" if self.on_gpu else "cpu"
        self.choices: dict[str, list[str]] = {}

    def array(self, values: Tensor) -> Tensor:
        return self.xp.tensor(np.ascontiguousarray(values), dtype=self.dtype, device=self.device)

    def numpy(self, v: Tensor) -> Tensor:
        return v.cpu().numpy()

    def to_index(self, v: Tensor) -> Tensor:
        return v.int()

    def arange(self, count: int) -> Tensor:
        return self.xp.arange(count, dtype=self.xp.int32, device=self.device)

    def take(self, table: Tensor, index: Tensor) -> Tensor:
        return table[index]

    def add_at(self, count: int, index: Tensor, values: Tensor) -> Tensor:
        return values.new_zeros((count, *values.shape[1:])).index_add(0, index, values)

    def pad_time(self, v: Tensor, low: int, high: int) -> Tensor:
        return self.xp.nn.functional.pad(v, (0, 0) * (v.ndim - 1) + (low, high))

    def loop(self, step: Step, start: State, data: Any, count: int) -> Callable[[], State]:
        """Each call runs `count` more iterations, and waits for them."""
        torch, state = self.xp, {name: value.clone() for name, value in start.items()}
        torch.compiler.reset()

        def in_place() -> None:
            for name, value in step(state, data).items():
                state[name].copy_(value)

        once = torch.compile(in_place, dynamic=False, fullgraph=True)
        if self.on_gpu:
            # Capture needs the kernels compiled, which takes a run.
            once()
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                once()
            once = graph.replay
            for name, value in start.items():
                state[name].copy_(value)

        def run() -> State:
            for _ in range(count):
                once()
            if self.on_gpu:
                torch.cuda.synchronize()
            return state

        return run


FRAMEWORKS: dict[str, Any] = {"jax": Jax, "torch": Torch}
