"""How the wheel finds the licences of what it holds."""

import re
import subprocess
import sys

import pytest
from pages import BUILD, ROOT

sys.path.append(str(ROOT / "cmake"))
import wheel_licences


def texts_of(file):
    (package,) = wheel_licences.find_packages({file})
    return dict(package.texts)


@pytest.fixture
def wheel(tmp_path):
    (tmp_path / "pdeid.libs").mkdir()
    return tmp_path


def test_a_bundled_library_has_its_notice_and_the_whole_of_its_licence(wheel):
    loaded = subprocess.check_output(["ldd", BUILD / "bin/pdeid"], text=True)
    original = (wheel / re.search(r"=> (\S*libcsv\S*)", loaded)[1]).resolve()
    (wheel / "pdeid.libs" / original.name.replace(".", "-0123abcd.", 1)).touch()
    assert wheel_licences.bundled(wheel, BUILD) == {original}
    texts = texts_of(original)
    assert b"Robert Gamble" in texts["copyright"]
    assert b"END OF TERMS AND CONDITIONS" in texts["LGPL-2.1"]


def test_vendored_code_has_its_licence():
    assert b"Max-Planck" in texts_of(ROOT / "third_party/pocketfft/pocketfft_hdronly.h")["LICENSE.md"]


def test_a_library_of_unknown_origin_is_refused(wheel):
    (wheel / "pdeid.libs/libstray-0123abcd.so.1").touch()
    with pytest.raises(SystemExit, match=r"unknown origin: libstray\.so\.1"):
        wheel_licences.bundled(wheel, BUILD)


def test_a_header_without_a_licence_is_refused(tmp_path):
    with pytest.raises(SystemExit, match=r"No licence found for .*stray\.h"):
        texts_of(tmp_path / "stray.h")
