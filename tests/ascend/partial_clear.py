"""Launches a program with each part of its handshake left from the run before, and prints JSON.

It needs a process of its own, to load its library before ACL's, and since it may harm a context.
"""

import ctypes
import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
# In the order of partial_clear.cpp.
PARTS = ["the slot's run state", "the notice", "the mailboxes"]


def load_shim(folder):
    home = Path(os.environ.get("FAKE_ASCEND") or os.environ["ASCEND_HOME_PATH"]).absolute()
    stub, shim = folder / "stub.so", folder / "libacl_rt.so"
    build = [os.environ.get("CXX", "g++"), "-std=c++20", "-shared", "-fPIC"]
    # The two share a name, so a stub makes the shim ask for ACL's by its whole path.
    real = f"-Wl,-soname,{home / 'lib64' / shim.name}"
    subprocess.run([*build, real, "-o", stub, "-xc++", os.devnull], check=True)
    build += [f"-I{ROOT / 'include'}", f"-I{ROOT / 'src'}", Path(__file__).with_suffix(".cpp")]
    build += [f"-Wl,-soname,{shim.name},--no-as-needed", stub, "-ldl", "-o", shim]
    subprocess.run(build, check=True)
    return ctypes.CDLL(str(shim))


def main(folder):
    shim = load_shim(folder)
    from probe_program import Work

    def outcome(part, deadline):
        work = Work(deadline=deadline)
        try:
            for amount in (1.0, 2.0, 3.0):
                if amount > 1:
                    shim.leave_stale(ctypes.c_size_t(part))
                work.launch(amount)
                work.expect(amount)
            # An error of one run comes with the next.
            work.launch(0.0)
        except AssertionError:
            return "wrong results"
        except (RuntimeError, TimeoutError) as error:
            return type(error).__name__
        return "right results"

    print(json.dumps(["nothing", outcome(len(PARTS), 30.0), shim.last_asked_bytes()]), flush=True)
    for part, name in enumerate(PARTS):
        print(json.dumps([name, outcome(part, 2.0), shim.last_spared_bytes()]), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
