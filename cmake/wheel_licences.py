"""Adds to an unpacked wheel the licence of everything that it bundles, links statically or compiles in.

Usage: wheel_licences.py WHEEL_FOLDER BUILD_FOLDER. It fails if a file from outside the project has none.
"""

import re
import subprocess
import sys
import sysconfig
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from importlib.metadata import Distribution, distributions
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COMMON = Path("/usr/share/common-licenses")


@dataclass(frozen=True)
class Package:
    name: str
    origin: str
    texts: tuple[tuple[str, bytes], ...]


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def read(*files: Path) -> tuple[tuple[str, bytes], ...]:
    return tuple((file.name, file.read_bytes()) for file in files)


def compiled_in(build: Path) -> set[Path]:
    """Every source, header and static library that the build read."""
    headers = re.findall(r"^    (.+)$", run("ninja", "-C", build, "-t", "deps"), re.M)
    archives = re.findall(r"(?<= )/\S+\.a(?=\s)", run("ninja", "-C", build, "-t", "commands"))
    return {(build / name).resolve() for name in {*headers, *archives}}


def bundled(wheel: Path, build: Path) -> set[Path]:
    """The originals of auditwheel's copies, whose names it gave a hash."""
    loaded = re.findall(r"=> (/.+) \(0x", run("ldd", *build.glob("bin/*"), *build.glob("lib/*.so")))
    originals = {path.name: path for path in (Path(name).resolve() for name in loaded)}
    names = {re.sub(r"-[0-9a-f]{8}(?=\.)", "", copy.name, count=1) for copy in wheel.glob("*.libs/*")}
    if unknown := names - originals.keys():
        sys.exit(f"The wheel bundles libraries of unknown origin: {', '.join(sorted(unknown))}")
    return {originals[name] for name in names}


def debian_owners(files: set[Path]) -> dict[Path, str]:
    # dpkg knows some of /usr/lib as /lib, and fails if any name is unknown to it.
    names = {name for file in files for name in (str(file), str(file).removeprefix("/usr"))}
    listed = subprocess.run(["dpkg-query", "--search", *names], capture_output=True, text=True).stdout
    return {Path(name).resolve(): owner for owner, name in re.findall(r"^(\S+): (/.*)$", listed, re.M)}


def full_texts(notice: str) -> set[Path]:
    """Those of Debian's common licences that a copyright file cites by path, or only names."""
    cited = {COMMON / name for name in re.findall(rf"{COMMON}/([\w.-]*\w)", notice)}
    fields = " ".join(re.findall(r"^License:(.*)", notice, re.M))
    named = {name.removesuffix(".0") for name in re.findall(r"\w+-[\d.]*\d", fields)}
    return cited | {text for text in COMMON.iterdir() if text.name.removesuffix(".0") in named}


@cache
def debian_package(owner: str) -> Package:
    name = owner.split(":")[0]
    notice = Path("/usr/share/doc", name, "copyright")
    form = "${Package} ${Version}, from the source package ${source:Package} ${source:Version}"
    origin = run("dpkg-query", "--show", "--showformat", form, owner)
    return Package(name, origin, read(notice, *full_texts(notice.read_text(errors="replace"))))


@cache
def distributions_in(folder: Path) -> list[tuple[Distribution, str]]:
    """With the lists of their files. A CUDA toolkit merged from NVIDIA's wheels has these in dist-info."""
    found = distributions(path=[str(folder), str(folder / "dist-info")])
    return [(distribution, distribution.read_text("RECORD") or "") for distribution in found]


@cache
def python_package(distribution: Distribution) -> Package:
    files = [file for file in distribution.files or [] if ".dist-info/licenses/" in str(file)]
    texts = tuple((file.name, file.read_binary()) for file in files)
    return Package(distribution.name, f"{distribution.name} {distribution.version}", texts)


def other_package(file: Path) -> Package | None:
    """The package of a file that dpkg did not install."""
    if file.is_relative_to(ROOT / "third_party"):
        name = file.relative_to(ROOT / "third_party").parts[0]
        return Package(name, f"third_party/{name}", read(ROOT / "third_party" / name / "LICENSE.md"))
    if vendored := re.search(r"/nanobind/ext/([^/]+)/", str(file)):
        # nanobind ships these with no licence file; the text opens each header.
        notice = re.match(rb"/\*((?!\*/).)*Copyright.*?\*/", file.read_bytes(), re.S)
        texts = ((f"{file.name}.txt", notice[0]),) if notice else ()
        return Package(vendored[1], f"{vendored[1]}, in nanobind", texts)
    if file.is_relative_to(Path(sysconfig.get_path("include")).resolve()):
        licence = Path(sysconfig.get_path("stdlib"), "LICENSE.txt")
        return Package("python", f"Python {sysconfig.get_python_version()}", read(licence))
    for folder in file.parents:
        for distribution, record in distributions_in(folder):
            if f"{file.relative_to(folder)}," in record:
                return python_package(distribution)
        if (folder / "bin/nvcc").exists() and (folder / "EULA.txt").exists():
            return Package("cuda", "The CUDA toolkit", read(folder / "EULA.txt"))
    return None


def is_ours(file: Path) -> bool:
    foreign = (ROOT / "third_party", Path(sys.prefix).resolve())
    return file.is_relative_to(ROOT) and not any(map(file.is_relative_to, foreign))


def find_packages(files: set[Path]) -> dict[Package, set[Path]]:
    owners = debian_owners(files)
    packages = defaultdict(set)
    for file in sorted(files):
        try:
            package = debian_package(owners[file]) if file in owners else other_package(file)
        except FileNotFoundError as error:
            sys.exit(f"No licence found for {file}: {error.filename} is missing")
        if not package or not package.texts or not all(text.strip() for _, text in package.texts):
            sys.exit(f"No licence found for {file}")
        packages[package].add(file)
    return packages


def add_licences(wheel: Path, build: Path) -> None:
    libraries = bundled(wheel, build)
    packages = find_packages(libraries | {file for file in compiled_in(build) if not is_ours(file)})

    (info,) = wheel.glob("*.dist-info")
    folder = info / "licenses/third_party"
    index = set()
    for package, files in packages.items():
        (folder / package.name).mkdir(parents=True, exist_ok=True)
        for name, text in package.texts:
            (folder / package.name / name).write_bytes(text)
        use = ", ".join(sorted(file.name for file in files & libraries)) or "headers or static code"
        index.add(f"{package.name}/: {package.origin} ({use})\n")
    (folder / "INDEX.txt").write_text("".join(sorted(index)))

    texts = sorted(file.relative_to(folder.parent) for file in folder.parent.rglob("*") if file.is_file())
    head, description = (info / "METADATA").read_bytes().split(b"\n\n", 1)
    fields = [line for line in head.splitlines() if not line.startswith(b"License-File:")]
    fields += [f"License-File: {text}".encode() for text in texts]
    (info / "METADATA").write_bytes(b"\n".join([*fields, b"", description]))


if __name__ == "__main__":
    add_licences(*(Path(argument).resolve() for argument in sys.argv[1:]))
