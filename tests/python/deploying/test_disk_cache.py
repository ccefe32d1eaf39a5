"""The kernel cache on disk, between processes."""

import os
import signal
import stat
import subprocess
import sys
import textwrap

import pytest

from lanewise import _core

from support import RUNNABLE_ISAS, command, run_python

CALLS = """
x = np.arange(100.0)
for constant in CONSTANTS:
    formula = eval("lambda a: a * 2 + %r" % constant)
    assert np.array_equal(lw.pointwise(formula)(x), formula(x))
print(lw.stats()["compiles"], lw.stats()["disk_hits"])
"""


def script(*constants, before=""):
    return f"{textwrap.dedent(before)}\nCONSTANTS = {constants}\n{CALLS}"


@pytest.fixture
def settings(tmp_path):
    return {"LANEWISE_CACHE_DIR": str(tmp_path / "cache"), "LANEWISE_CACHE_BYTES": ""}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / f"cache/kernels-{os.geteuid()}"


@pytest.fixture
def run(settings):
    """Gives the compiles and the disk hits of a process that calls a formula for each constant."""

    def counts(*constants, before="", **more):
        printed = run_python(script(*constants, before=before), **settings | more)
        return tuple(map(int, printed.split()))

    return counts


def test_a_second_process_compiles_only_what_has_changed(run, folder):
    assert run(1, 2) == (2, 0)
    assert run(1, 2, 3) == (1, 2)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {0o600}


def test_sixteen_processes_share_an_empty_cache_and_rebuild_damaged_entries(run, settings, folder):
    code = "import numpy as np, lanewise as lw\nprint(flush=True)\ninput()\n" + script(1, 2, 3, 4)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": os.environ | settings}
    racers = [subprocess.Popen([sys.executable, "-c", code], **pipes) for _ in range(16)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.write(b"\n")
        racer.stdin.flush()
    assert [sum(map(int, racer.communicate(timeout=120)[0].split())) for racer in racers] == [
        4
    ] * 16
    assert sorted(file.suffix for file in folder.iterdir()) == ["", *[".kernel"] * 4]

    short, flipped, swapped, pipe = folder.glob("*.kernel")
    swapped.write_bytes(short.read_bytes())
    short.write_bytes(short.read_bytes()[:-1])
    data = bytearray(flipped.read_bytes())
    data[200] ^= 1
    flipped.write_bytes(data)
    pipe.unlink()
    os.mkfifo(pipe)
    assert run(1, 2, 3, 4) == (4, 0)
    assert run(1, 2, 3, 4) == (0, 4)


def test_code_for_another_instruction_set_is_a_miss(run):
    lowest = RUNNABLE_ISAS[-1]
    assert run(1) == (1, 0)
    assert run(1, LANEWISE_ISA=lowest) == ((0, 1) if _core.host_isa() == lowest else (1, 0))


def test_the_least_recently_used_go_when_the_bound_is_reached(run, folder):
    bound = {"LANEWISE_CACHE_BYTES": str(12 * 4096)}
    assert run(*range(10), **bound) == (10, 0)
    for file in folder.glob("*.kernel"):
        os.utime(file, (0, 0))
    assert run(0, 1, *range(100, 106), **bound) == (6, 2)
    assert 8 <= len(list(folder.glob("*.kernel"))) <= 12
    assert run(0, 1, *range(100, 106), **bound) == (0, 8)
    (folder / "ledger").unlink()
    assert run(200, LANEWISE_CACHE_BYTES=str(4 * 4096)) == (1, 0)
    assert len(list(folder.glob("*.kernel"))) == 4


def test_with_no_folder_it_runs_from_memory(run, tmp_path):
    (tmp_path / "file").touch()
    assert run(1, LANEWISE_CACHE_DIR=str(tmp_path / "file/cache")) == (1, 0)
    assert run(1, LANEWISE_CACHE_DIR="", XDG_CACHE_HOME="", HOME="") == (1, 0)
    assert run(1, LANEWISE_CACHE_BYTES="0") == (1, 0)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_the_default_folder_is_the_users(run, tmp_path):
    assert run(1, LANEWISE_CACHE_DIR="", XDG_CACHE_HOME="", HOME=str(tmp_path)) == (1, 0)
    assert run(1, LANEWISE_CACHE_DIR="", XDG_CACHE_HOME=str(tmp_path / ".cache")) == (0, 1)
    assert len(list(tmp_path.glob(".cache/lanewise/*/*.kernel"))) == 1


def test_a_read_only_cache_is_read(run, folder):
    run(1)
    # The superuser may write anywhere, until it gives that up.
    powerless = """
        import ctypes
        ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)())
    """
    folder.chmod(0o500)
    assert run(1, 2, before=powerless) == (1, 1)
    assert len(list(folder.glob("*.kernel"))) == 1
    folder.chmod(0o700)


def test_a_folder_that_others_may_write_to_is_not_trusted(run, folder, settings):
    run(1)
    folder.chmod(0o777)
    assert run(1, 2) == (2, 0)
    assert "memory only: other users may write to it" in command("cache", **settings).stdout


FULL_DISK = """
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
"""


def test_a_full_disk_leaves_no_part_of_an_entry(run, folder):
    assert run(1, before=FULL_DISK) == (1, 0)
    assert [file.name for file in folder.iterdir()] == ["ledger"]
    assert run(1) == (1, 0)
    assert run(1, 2, before=FULL_DISK) == (1, 1)


def test_a_process_that_is_killed_in_the_middle_of_a_write(run, folder, settings):
    fatal = FULL_DISK + "    import signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
    fatal += "    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
    code = "import numpy as np, lanewise as lw\n" + script(1, before=fatal)
    killed = subprocess.run([sys.executable, "-c", code], env=os.environ | settings, check=False)
    assert killed.returncode == -signal.SIGXFSZ
    assert [file.stat().st_size for file in folder.glob("*.draft")] == [100]
    assert run(1) == (1, 0)
    assert run(1) == (0, 1)


def test_the_command_shows_and_clears_only_the_cache(run, folder, settings):
    assert command("cache", **settings).stdout.startswith(f"{folder}\n0 kernels in 0 KiB")
    assert not folder.exists()
    run(1, 2)
    (folder / "notes.txt").touch()
    assert "2 kernels in 8 KiB, of at most 256.0 MiB" in command("cache", **settings).stdout
    assert "0 kernels" in command("cache", "clear", **settings).stdout
    assert [file.name for file in folder.iterdir()] == ["notes.txt"]
    assert run(1) == (1, 0)
