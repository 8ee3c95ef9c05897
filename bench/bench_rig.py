"""Runs pdeid and the peers as processes, and keeps each judged row of results."""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
Record = dict[str, Any]


class MeasurementError(Exception):
    pass


@dataclass
class Row:
    """`measure` returns the cells by their columns' names, and under `raw` what the plots need."""

    table: str
    name: str
    measure: Callable[[], Record]


def figure(value: float, digits: int = 3) -> str:
    return f"{float(f'{value:.{digits}g}'):,.10g}"


def judged(value: float, *, least: float | None = None, most: float | None = None, unit: str = "") -> str:
    """The figure, with its target and its verdict if it has one. NaN meets none."""
    text = figure(value) + unit
    if least is not None:
        return f"{text} (≥ {figure(least)}: {'met' if value >= least else '**missed**'})"
    if most is not None:
        return f"{text} (≤ {figure(most)}: {'met' if value <= most else '**missed**'})"
    return text


def hardware(device: str) -> str:
    if device == "cuda":
        query = ["nvidia-smi", "--id=0", "--query-gpu=name", "--format=csv,noheader"]
        return subprocess.run(query, capture_output=True, text=True, check=True).stdout.strip()
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else 'an unnamed processor'}"


class Rig:
    def __init__(self, programs: Path, device: str, scratch: Path, seconds: float, rounds: int) -> None:
        self.programs, self.device, self.scratch, self.rounds = programs, device, scratch, rounds
        self.deadline = time.monotonic() + seconds
        self.hardware = hardware(device)
        # JAX ignores these limits, so pdeid must too. taskset limits both.
        self.environment = {
            key: value for key, value in os.environ.items() if not key.endswith("_NUM_THREADS")
        }
        # A peer must fail rather than run on another device than pdeid.
        self.environment |= {"JAX_PLATFORMS": device, "XLA_PYTHON_CLIENT_MEM_FRACTION": "0.9"}
        self.environment |= {"PDEID_REQUIRE_GPU": "1"} if device == "cuda" else {"CUDA_VISIBLE_DEVICES": ""}
        self.iterations: dict[str, Record] = {}

    def on(self, device: str, target: float) -> float | None:
        """A target that is set for one kind of device only."""
        return target if device == self.device else None

    def run(self, *command: str | Path, statuses: tuple[int, ...] = (0,)) -> bytes:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise MeasurementError("no time was left")
        try:
            done = subprocess.run(command, capture_output=True, env=self.environment, timeout=left)
        except subprocess.TimeoutExpired:
            raise MeasurementError("the time ran out") from None
        complaints = done.stderr.decode(errors="replace").strip()
        if done.returncode not in statuses:
            raise MeasurementError(
                f"{Path(command[0]).name} ended with status {done.returncode}: {complaints[-1500:]}"
            )
        for line in complaints.splitlines():
            if " failed: " in line:
                print(line, file=sys.stderr)
        return done.stdout

    def timed(self, *command: str | Path, statuses: tuple[int, ...] = (0,)) -> float:
        began = time.perf_counter()
        self.run(*command, statuses=statuses)
        return time.perf_counter() - began

    def script(self, name: str, *words: str | Path) -> Record:
        return json.loads(self.run(sys.executable, HERE / name, *words).splitlines()[-1])

    def tool(self, command: str, scenario: str) -> bytes:
        return self.run(self.programs / "pdeid_bench", command, f"{scenario},{self.device}")

    def passes(self, scenario: str, names: str, precision: str = "float32") -> dict[str, Record]:
        """By name, the passes that match the expression `names`. One that went wrong has `error_message`."""
        output = self.run(
            self.programs / "pdeid_bench",
            scenario,
            f"--benchmark_filter=^{self.device}/{precision}/[^/]*/({names})/",
            "--benchmark_min_time=0.1",
            "--benchmark_format=json",
            statuses=(0, 1),
        )
        if not output:
            raise MeasurementError(f"pdeid_bench has no {names} for {scenario} on {self.device}")
        return {run["name"].split("/")[3]: run for run in json.loads(output)["benchmarks"]}

    def one_pass(self, scenario: str, name: str, precision: str = "float32") -> Record:
        return sound(self.passes(scenario, name, precision)[name])

    def median_pass(self, scenario: str, name: str) -> Record:
        runs = [self.one_pass(scenario, name) for _ in range(self.rounds)]
        return sorted(runs, key=lambda run: run["seconds"])[self.rounds // 2]

    def iteration(self, scenario: str) -> Record:
        """The default Landweber iteration. Several parts use the same one, so it is kept."""
        if scenario not in self.iterations:
            self.iterations[scenario] = self.median_pass(scenario, "iteration")
        return self.iterations[scenario]

    def compared(self, scenario: str, reference: str, precision: str = "float32") -> tuple[float, float]:
        """An iteration's ps a point, and their ratio to the reference's. Over several rounds the two take
        turns, so that a drift in the machine's speed cancels."""
        times, ratios = [], []
        for _ in range(self.rounds):
            times.append(self.one_pass(scenario, "iteration", precision)["ps_a_point"])
            base = self.iteration(reference) if self.rounds == 1 else self.one_pass(reference, "iteration")
            ratios.append(times[-1] / base["ps_a_point"])
        return statistics.median(times), statistics.median(ratios)

    def record(self, row: Row) -> Record:
        """A row that fails says so, and does not stop the others."""
        record: Record = {
            "table": row.table,
            "row": row.name,
            "device": self.device,
            "hardware": self.hardware,
        }
        try:
            cells = row.measure()
            return record | {"raw": cells.pop("raw", None), "cells": cells}
        except (MeasurementError, OSError, ImportError, KeyError, ValueError) as error:
            return record | {"failure": f"{type(error).__name__}: {error}"}


def sound(run: Record) -> Record:
    """A pass of pdeid_bench with its seconds, unless it went wrong."""
    if "error_message" in run:
        raise MeasurementError(run["error_message"])
    return run | {"seconds": 1e-12 * run["ps_a_point"] * run["points"]}
