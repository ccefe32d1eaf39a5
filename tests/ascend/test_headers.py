"""Lanewise's tables of ACL against CANN's headers, or with FAKE_ASCEND torch-npu's copy."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
if "FAKE_ASCEND" in os.environ:
    VENDORS = ROOT / "build/torch-npu/torch_npu/include/third_party/acl/inc"
else:
    VENDORS = Path(os.environ["ASCEND_HOME_PATH"], "include")
# The wheel has no header for the compiler, and CANN 8.5 has no callback.
HAS = {
    "CANN_HEADERS": True,
    "ACLRTC": "FAKE_ASCEND" not in os.environ,
    "DESTROY_CALLBACK": b"DestroyRegisterCallback" in (VENDORS / "acl/acl_rt.h").read_bytes(),
}
# The check that each must fail, its file, a text there, and what that becomes.
MISTAKES = [
    ("aclrtMalloc", "runtime/ascend/api.hpp", "(void**, std::size_t, int)", "(void**, int, int)"),
    ("aclrtRecordEvent", "runtime/ascend/api.hpp", "(RawEvent, StreamHandle)", "(RawEvent)"),
    ("kEventForWaits", "runtime/ascend/api.hpp", "ACL_EVENT_SYNC, 1", "ACL_EVENT_SYNC, 2"),
    ("LoadOption::type", "runtime/ascend/api.hpp", "int type;", "short type;"),
    ("ACL_ERROR_RT_STREAM_UNJOINED", "runtime/ascend/api.cpp", "{107025,", "{107026,"),
]
if HAS["ACLRTC"]:
    MISTAKES += [("aclrtcDestroyProg", "codegen/ascend/rtc.hpp", "(RtcProgram*))", "(RtcProgram))")]


def compile_check(*first_folders):
    command = [os.environ.get("CXX", "g++"), "-std=c++20", "-fsyntax-only"]
    command += [f"-DHAS_{name}" for name, has in HAS.items() if has]
    command += [f"-I{folder}" for folder in (*first_folders, ROOT / "include", ROOT / "src")]
    command += ["-isystem", VENDORS, ROOT / "tests/ascend/headers/check.cpp"]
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
