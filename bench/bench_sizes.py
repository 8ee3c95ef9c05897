"""The problems that each part measures, written as pdeid_bench's scenarios."""

import math
from dataclasses import dataclass
from typing import NamedTuple


class Size(NamedTuple):
    shape: tuple[int, ...]
    steps: int
    points: int


def parse_size(scenario: str) -> Size:
    *shape, steps = map(int, scenario.split(",")[0].split("x"))
    return Size(tuple(shape), steps, math.prod(shape) * (steps + 1))


@dataclass
class Sizes:
    # Landweber against the peers. The first large size stands in for them all against PyTorch.
    large: list[str]
    small: list[str]
    # What other iterations are compared with, and a size for single passes that no cache holds.
    reference: str
    passes: str
    untuned: list[str]
    network: str
    batch: str
    # Series of growing axes.
    growth: list[list[str]]
    # Of the iterations with further terms, in two dimensions.
    terms: str
    # None stands for all.
    cases: list[str] | None
    solve: str
    largest_landweber: str
    largest_tikhonov: str
    repeat: str
    commands: list[str]
    # Ways of the fast peer that are left untried, as too slow here.
    peer_choices: tuple[str, ...] = ()
    # How often an iteration is timed, for the median.
    rounds: int = 1


SIZES = {
    # Only shows that every part runs.
    "tiny": Sizes(
        large=["24x20x8"],
        small=["63x50"],
        reference="24x20x8",
        passes="63x50",
        untuned=["13x11x7"],
        network="63x50",
        batch="17x8,experiments=4",
        growth=[["32x16,experiments=2", "64x16"]],
        terms="24x20x8",
        cases=["cubic_1d"],
        solve="24x20x16",
        largest_landweber="24x20x16",
        largest_tikhonov="63x50",
        repeat="63x50",
        commands=["63x50"],
        peer_choices=("spread=rows", "gather=rows", "time=product", "transform=product"),
    ),
    # A quarter of an hour on two cores.
    "small": Sizes(
        large=["48x48x48x24"],
        small=["128x128x64", "63x50"],
        reference="128x128x64",
        passes="128x128x384",
        untuned=["127x131x61", "31x37x29x23"],
        network="128x128x64",
        batch="63x50,experiments=256",
        growth=[
            ["256x256x64", "1024x1024x2"],
            ["256x32,experiments=256", "4096x32,experiments=16", "65536x32"],
        ],
        terms="128x128x64",
        cases=None,
        solve="128x128x64",
        largest_landweber="128x128x128",
        largest_tikhonov="64x64x128",
        repeat="48x48x32",
        commands=["63x50", "96x96x64"],
        peer_choices=("spread=rows", "gather=rows", "transform=batched,product"),
        rounds=5,
    ),
    # The sizes that the targets are set for.
    "full": Sizes(
        large=["512x512x256", "128x128x128x32"],
        small=["128x128x64", "63x50"],
        reference="512x512x256",
        passes="512x512x256",
        untuned=["401x509x101", "83x97x101x31"],
        network="512x512x256",
        batch="63x50,experiments=4096",
        growth=[
            ["256x256x1024", "1024x1024x64", "4096x4096x4"],
            ["256x256,experiments=256", "4096x256,experiments=16", "65536x256"],
        ],
        terms="512x512x128",
        cases=None,
        solve="512x512x256",
        largest_landweber="2048x2048x512",
        largest_tikhonov="2048x2048x240",
        repeat="211x307x101",
        commands=["128x128x64", "512x512x256"],
    ),
}
