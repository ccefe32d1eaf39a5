"""Lanewise's tables of ACL against CANN's headers, or with FAKE_ASCEND the project's own."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
HEADERS = ROOT / "tests/ascend/headers"
# The check that each must fail, its file, a text there, and what that becomes.
MISTAKES = [
    ("aclrtMalloc", "runtime/ascend/api.hpp", "(void**, std::size_t, int)", "(void**, int, int)"),
    ("aclrtRecordEvent", "runtime/ascend/api.hpp", "(RawEvent, StreamHandle)", "(RawEvent)"),
    ("kEventForWaits", "runtime/ascend/api.hpp", "ACL_EVENT_SYNC, 1", "ACL_EVENT_SYNC, 2"),
    ("LoadOptions::count", "runtime/ascend/api.hpp", "std::size_t count;", "int count;"),
    ("ACL_ERROR_RT_STREAM_UNJOINED", "runtime/ascend/api.cpp", "{107025,", "{107026,"),
    ("aclrtcDestroyProg", "codegen/ascend/rtc.hpp", "(RtcProgram*))", "(RtcProgram))"),
]


def compile_check(*first_folders):
    is_fake = "FAKE_ASCEND" in os.environ
    vendors = HEADERS if is_fake else Path(os.environ["ASCEND_HOME_PATH"], "include")
    command = [os.environ.get("CXX", "g++"), "-std=c++20", "-fsyntax-only", "-DHAS_CANN_HEADERS"]
    command += [f"-I{folder}" for folder in (*first_folders, ROOT / "include", ROOT / "src")]
    command += ["-isystem", vendors, HEADERS / "check.cpp"]
    environment = os.environ | {"LC_ALL": "C"}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_the_tables_agree_with_the_headers():
    done = compile_check()
    assert done.returncode == 0, done.stderr


def test_a_wrong_signature_constant_struct_or_code_is_caught(tmp_path):
    for _, name, right, wrong in MISTAKES:
        copy = tmp_path / name
        text = (copy if copy.exists() else ROOT / "src" / name).read_text()
        assert text.count(right) == 1, right
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text.replace(right, wrong))
    caught = re.findall(
        r"error: static.assert.*?([\w:]+)\"?$", compile_check(tmp_path).stderr, re.M
    )
    assert sorted(caught) == sorted(check for check, *_ in MISTAKES)
