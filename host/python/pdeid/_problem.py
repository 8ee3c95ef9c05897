"""Turns a call's arguments into a problem file's text, which the library's one reader then judges."""

import difflib
import json
import numbers
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import tomllib
from numpy.typing import ArrayLike

from . import _native
from ._arrays import DEFAULT_STREAM, is_array, lend, on_gpu, stream_handle
from ._native import InputError


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


Source = ArrayLike | SupportsDLPack | Sequence[SupportsDLPack] | os.PathLike[str] | Mapping[str, Any] | None

# A key that two tables have goes to the first.
TABLES = ("grid", "model", "experiment", "solver")
DEEPEST_NESTING = 16
# The reader takes these as lists, and not as arrays.
LISTS = ("model.stoichiometry", "model.conserved")


def _load(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read as a problem file: {error}") from None


def _table(name: str, value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{name}: expected a mapping, but found {type(value).__name__}")
    return dict(value)


def _home_of(key: str) -> str:
    for table in TABLES:
        if key in _native.keys_of(table):
            return table
    known = [*TABLES, *(name for table in TABLES for name in _native.keys_of(table))]
    hints = [f'; did you mean "{near}"?' for near in difflib.get_close_matches(key, known, 1)]
    raise InputError(f"{key}: unknown key{''.join(hints)}")


def _merged(base: Mapping[str, Any], keys: Mapping[str, Any]) -> dict[str, Any]:
    """The tables of `base`, with each key in its place. An experiment's keys go to every experiment."""
    tables = dict(base)
    experiments = keys.get("experiment", base.get("experiment", [{}]))
    listed = experiments if isinstance(experiments, list | tuple) else [experiments]
    tables["experiment"] = [_table("experiment", one) for one in listed]
    for name in ("grid", "model", "solver"):
        tables[name] = _table(name, base.get(name, {})) | _table(name, keys.get(name, {}))
    for key, value in keys.items():
        if key in TABLES:
            continue
        home = _home_of(key)
        for table in tables[home] if home == "experiment" else [tables[home]]:
            table[key] = value
    return tables


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _to_toml(value: Any, place: str, arrays: dict[str, Any], depth: int = 0) -> str:
    """An array is put in `arrays`, and named after its place. None leaves a key out."""
    if depth > DEEPEST_NESTING:
        raise InputError(f"{place}: nested more than {DEEPEST_NESTING} deep")
    if isinstance(value, str | os.PathLike):
        return _quoted(os.fspath(value))
    if is_array(value):
        listed = place.startswith(LISTS) or place.endswith(".alpha")
        if getattr(value, "ndim", None) != 0 and not listed:
            arrays[place] = value
            return _quoted("@" + place)
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, numbers.Real):
        return repr(float(value))
    if isinstance(value, Mapping):
        entries = (
            f"{_quoted(str(key))} = {_to_toml(entry, f'{place}.{key}', arrays, depth + 1)}"
            for key, entry in value.items()
            if entry is not None
        )
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, list | tuple | range):
        items = (_to_toml(entry, f"{place}[{i}]", arrays, depth + 1) for i, entry in enumerate(value))
        return "[" + ", ".join(items) + "]"
    advice = "; write a function as a formula in quotes" if callable(value) else ""
    raise InputError(f"{place}: a problem cannot hold a {type(value).__name__}{advice}")


def read_problem(problem: Source, keys: dict[str, Any], stream: Any, needs_data: bool) -> _native.Problem:
    path = Path()
    base: Mapping[str, Any] = {}
    if isinstance(problem, str | os.PathLike):
        path = Path(problem)
        base = _load(path)
    elif isinstance(problem, Mapping):
        base = problem
    elif problem is not None:
        if "data" in keys:
            raise InputError("the data are given twice")
        keys = keys | {"data": problem}
    arrays: dict[str, Any] = {}
    tables = _merged(base, keys)
    text = "\n".join(f"{_quoted(name)} = {_to_toml(table, name, arrays)}" for name, table in tables.items())
    if stream is None and any(on_gpu(array) for array in arrays.values()):
        stream = DEFAULT_STREAM
    handle = 0 if stream is None else stream_handle(stream)
    lent = {name: lend(array, name, handle) for name, array in arrays.items()}
    return _native.Problem.read(text, lent, path, handle, needs_data)
