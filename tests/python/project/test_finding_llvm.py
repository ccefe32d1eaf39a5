"""Which LLVM the build takes."""

import shutil
import subprocess

import pytest

from support import ROOT


@pytest.fixture
def folder(tmp_path):
    """The whole PATH, with no LLVM in it."""
    for tool in ("grep", "realpath", "seq"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    return tmp_path


def install(folder, name, version, *, has_libraries=True):
    status = 0 if has_libraries else 1
    script = f'#!/bin/sh\n[ "$1" = --version ] && echo {version} || exit {status}\n'
    (folder / name).write_text(script)
    (folder / name).chmod(0o755)
    return f"{folder / name}\n"


def find(folder, **settings):
    environment = {"PATH": str(folder), **settings}
    return subprocess.run(
        [ROOT / "tools/find-llvm"], env=environment, capture_output=True, text=True, check=False
    )


def test_the_oldest_that_is_whole_is_taken_unless_another_is_named(folder):
    install(folder, "llvm-config-13", "13.0.1")
    install(folder, "llvm-config-14", "14.0.6", has_libraries=False)
    plain = install(folder, "llvm-config", "22.1.0git")
    assert find(folder).stdout == plain
    oldest = install(folder, "llvm-config-19", "19.1.7")
    assert find(folder).stdout == find(folder, LLVM_CONFIG="").stdout == oldest
    assert find(folder, LLVM_CONFIG="llvm-config").stdout == plain


@pytest.mark.parametrize("version", ["13.0.1", "23.1.0", "1.4"])
def test_a_release_outside_the_range_gets_one_error_with_the_range(folder, version):
    install(folder, "llvm-config", version)
    unnamed = find(folder)
    install(folder, "llvm-config-14", "14.0.6")
    for done in (unnamed, find(folder, LLVM_CONFIG="llvm-config")):
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
        assert f"needs LLVM 14 to 22, and {folder}/llvm-config is LLVM {version}." in done.stderr


def test_what_is_missing_is_named(folder):
    assert "no llvm-config is on the PATH" in find(folder).stderr
    assert "'/absent', which is no program" in find(folder, LLVM_CONFIG="/absent").stderr
    install(folder, "llvm-config-18", "18.1.3", has_libraries=False)
    assert "llvm-config-18 lacks the static libraries" in find(folder).stderr
