"""Installs the build, and follows the pages on C and C++ in a folder outside the source tree."""

import os
import re
import subprocess
import tarfile

import numpy as np
import pytest
from pages import BUILD, ROOT, snippets

FILES = {"cpp": "example.cpp", "c": "example.c", "cmake": "CMakeLists.txt"}


def shell(script, home):
    environment = os.environ | {"HOME": str(home)}
    done = subprocess.run(["bash", "-euc", script], cwd=home, env=environment, text=True, capture_output=True)
    assert done.returncode == 0, script + done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """With pdeid installed in .local, and the build folder out of reach."""
    folder = tmp_path_factory.mktemp("home")
    (folder / "build").symlink_to(BUILD)
    shell(snippets("library.md")[0][1], folder)
    (folder / "build").unlink()
    return folder


@pytest.mark.parametrize("page, first", [("library.md", 1), ("c.md", 0)])
def test_the_page_runs_as_written(home, page, first):
    """A program without commands below it is built by the page's first ones."""
    shell("rm -rf out", home)
    blocks = snippets(page)[first:]
    build_and_run = next(text for language, text in blocks if language == "sh")
    for (language, text), (following, _) in zip(blocks, [*blocks[1:], ("", "")], strict=True):
        if language == "sh":
            law, diffusion = re.search(r"f\(0.5\) = (\S+), D = (\S+)", shell(text, home)).groups()
            assert (float(law), float(diffusion)) == pytest.approx((0.25, 0.1), rel=0.01)
            continue
        (home / FILES[language]).write_text(text)
        if following != "sh":
            printed = shell(build_and_run, home).split()
            assert printed == re.search(r"Prints (.*?)( \*/)?$", text, re.M)[1].split()


def test_the_problem_file_page_holds_valid_problems(home):
    whole, faces, system = (text for _, text in snippets("problem-file.md"))
    (home / "AC.mat").symlink_to(ROOT / "examples/allen_cahn/AC.mat")
    (home / "whole.toml").write_text(whole)
    assert "512 samples" in shell(".local/bin/pdeid check whole.toml", home)
    axes = "t = [0, 1]\nx = [0, 1, 2]\ny = [0, 1, 2]\n"
    (home / "faces.toml").write_text(
        f"model = {{diffusion = 1, initial = 0}}\n[grid]\n{axes}{faces}[[experiment]]"
    )
    assert "simulation" in shell(".local/bin/pdeid simulate faces.toml --reaction 0 --out faces", home)
    values = np.random.default_rng(0).random((2, 2, 3, 3))
    np.savez(home / "data.npz", u=values[0], v=values[1])
    (home / "system.toml").write_text(f'[grid]\n{axes}boundary = "neumann"\n{system}')
    assert "f_v(u, v): a formula" in shell(".local/bin/pdeid check system.toml", home)


def test_only_public_symbols_are_exported_and_each_has_a_version(home):
    listed = shell("nm -DC --defined-only --format=just-symbols .local/lib/libpdeid.so", home).splitlines()
    symbols = [name for name in listed if name != "PDEID_0"]
    assert all(name.endswith("@@PDEID_0") for name in symbols)
    headers = {path.name: path.read_text() for path in (home / ".local/include/pdeid").iterdir()}
    declared = set(re.findall(r"^[\w *]+ (pdeid_\w+)\(", headers["pdeid.h"], re.M))
    assert {name.split("@")[0] for name in symbols if name.startswith("pdeid_")} == declared
    public = " ".join(re.findall(r"PDEID_API[^(;{]*", "".join(headers.values())))
    for name in symbols:
        assert name.startswith("pdeid_") or re.search(r"pdeid::(?:bench::)?(\w+)", name)[1] in re.findall(
            r"\w+", public
        )


def test_the_library_needs_no_file_format_and_no_cuda(home):
    assert re.search(r"SONAME +libpdeid\.so\.\d", shell("objdump -p .local/lib/libpdeid.so", home))
    needed = shell("ldd .local/lib/libpdeid.so", home)
    assert "openblas" in needed
    assert not re.search("hdf5|matio|libtiff|libzip|libcsv|libcu|not found", needed)


def test_each_header_compiles_alone(home):
    shell("gcc -std=c99 -pedantic -Wall -Wextra -Werror -fsyntax-only .local/include/pdeid/pdeid.h", home)
    shell("g++ -std=c++20 -I.local/include -fsyntax-only -x c++ .local/include/pdeid/kernels.hpp", home)


def test_the_packages_hold_a_working_command(home):
    shell(f"cpack --config '{BUILD}/CPackConfig.cmake' -B packages", home)
    with tarfile.open(next((home / "packages").glob("*.tar.gz"))) as archive:
        assert any(name.endswith("include/pdeid/pdeid.h") for name in archive.getnames())
    assert "libmuparser" in shell("dpkg-deb --field packages/*.deb Depends", home)
    assert shell("dpkg-deb -x packages/*.deb deb && deb/usr/bin/pdeid --version", home).startswith("pdeid ")
