"""The part that times a Landweber iteration with each further term, beside the tuned peer's in JAX."""

import functools
from collections.abc import Iterator
from functools import partial

from bench_rig import Record, Rig, Row, figure, judged
from bench_sizes import Sizes

# Each row's name, and its words in a scenario.
TERMS = (
    ("Two species", "two_species"),
    ("Three species", "three_species"),
    ("`f(u, ∇u·∇u)`", "gradient_square"),
    ("`f(u, u_x, u_y)`", "gradient"),
    ("A learnt `D(u)`", "diffusion_factor,nodes"),
    ("A learnt factor in time", "time_factor"),
    ("Unknown advection", "advection"),
    ("A known `D(x)`", "known_field"),
    ("An unknown `D(x)`", "unknown_field"),
    ("An irregular domain", "domain"),
    ("A known law with unknown constants", "known_law"),
    ("Robin faces", "robin"),
    ("Radial symmetry", "radial"),
)
# For a device and a scenario: the most ps a point, and the least ratio to JAX.
TARGETS = {("cuda", "512x512x128,two_species"): (100, 12)}


def terms(rig: Rig, sizes: Sizes) -> Iterator[Row]:
    @functools.cache
    def without_term() -> Record:
        return rig.script("peers.py", "best", "jax", sizes.terms, *sizes.peer_choices)

    def cells(scenario: str, ours: Record, peer: Record) -> Record:
        most, least = TARGETS.get((rig.device, scenario), (None, None))
        law = dict(word.split("=") for word in peer["way"].split()).get("law", "")
        return {
            f"pdeid at {sizes.terms}, ms": figure(1e3 * ours["seconds"]),
            "ps a point": judged(ours["ps_a_point"], most=most),
            "JAX, ms": figure(1e3 * peer["seconds"])
            + (" (direct)" if law.isdigit() else " (table)" * bool(law)),
            "Ratio": judged(peer["seconds"] / ours["seconds"], least=least),
            "raw": peer,
        }

    def with_term(word: str) -> Record:
        scenario = f"{sizes.terms},{word}"
        ours = rig.iteration(scenario)
        # The ways that won without a term stand, which saves most of the compiling.
        ways = without_term()["way"].split()
        if "units" in ours:
            # But a table of two inputs may want another gather and spread.
            ways = [*sizes.peer_choices, *(way for way in ways if way.startswith(("time", "transform")))]
        words = f"{scenario},units={ours.get('units', 0):.0f}"
        return cells(scenario, ours, rig.script("peers.py", "best", "jax", words, *ways))

    yield Row("terms", "None", lambda: cells(sizes.terms, rig.iteration(sizes.terms), without_term()))
    for name, word in TERMS:
        yield Row("terms", name, partial(with_term, word))
