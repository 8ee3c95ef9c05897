"""The part that times a Landweber iteration with each further term, beside the tuned peer's in JAX."""

import functools
from collections.abc import Iterator
from functools import partial

from bench_rig import Record, Rig, Row, figure, judged
from bench_sizes import Sizes

# Each row's name, its words in a scenario, and the precision that pdeid takes for it.
TERMS = (
    ("Two species", "two_species", "float32"),
    ("Three species", "three_species", "float64"),
    ("`f(u, ∇u·∇u)`", "gradient_square", "float32"),
    ("`f(u, u_x, u_y)`", "gradient", "float64"),
    ("A learnt `D(u)`", "diffusion_factor,nodes", "float32"),
    ("A learnt factor in time", "time_factor", "float32"),
    ("Unknown advection", "advection", "float32"),
    ("A known `D(x)`", "known_field", "float32"),
    ("An unknown `D(x)`", "unknown_field", "float32"),
    ("An irregular domain", "domain", "float32"),
    ("A known law with unknown constants", "known_law", "float32"),
    ("Robin faces", "robin", "float32"),
    ("Radial symmetry", "radial", "float32"),
)
# For a device and a scenario: the most ps a point, and the least ratio to JAX.
TARGETS = {("cuda", "512x512x128,two_species"): (100, 12)}


def terms(rig: Rig, sizes: Sizes) -> Iterator[Row]:
    @functools.cache
    def without_term() -> Record:
        return rig.script("peers.py", "best", "jax", sizes.terms, *sizes.peer_choices)

    def cells(scenario: str, precision: str, ours: Record, peer: Record) -> Record:
        most, least = TARGETS.get((rig.device, scenario), (None, None))
        law = dict(word.split("=") for word in peer["way"].split()).get("law", "")
        return {
            "Precision": precision,
            f"pdeid at {sizes.terms}, ms": figure(1e3 * ours["seconds"]),
            "ps a point": judged(ours["ps_a_point"], most=most),
            "JAX, ms": figure(1e3 * peer["seconds"])
            + (" (direct)" if law.isdigit() else " (table)" * bool(law)),
            "Ratio": judged(peer["seconds"] / ours["seconds"], least=least),
            "raw": peer,
        }

    def with_term(word: str, precision: str) -> Record:
        scenario = f"{sizes.terms},{word}"
        ours = rig.iteration(scenario, precision)
        # The ways that won without a term stand, which saves most of the compiling.
        ways = without_term()["way"].split()
        if "units" in ours:
            # But a table of two inputs may want another gather and spread.
            ways = [*sizes.peer_choices, *(way for way in ways if way.startswith(("time", "transform")))]
        words = f"{scenario},{precision},units={ours.get('units', 0):.0f}"
        return cells(scenario, precision, ours, rig.script("peers.py", "best", "jax", words, *ways))

    yield Row(
        "terms", "None", lambda: cells(sizes.terms, "float32", rig.iteration(sizes.terms), without_term())
    )
    for name, word, precision in TERMS:
        yield Row("terms", name, partial(with_term, word, precision))
