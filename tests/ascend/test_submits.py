"""Both kinds of submit, and what each asks of ACL, counted at ACL itself."""

import ctypes
import gc
import json

import pytest
import torch

import lanewise as lw

from device_tests import update
from npu import acl, needs_fake, run_on_npu

pytestmark = needs_fake

CONTEXT, CAPTURE = "aclrtGetCurrentContext", "aclmdlRICaptureGetInfo"
LAUNCH, RECORD, WAIT = "aclrtLaunchKernelWithHostArgs", "aclrtRecordEvent", "aclrtStreamWaitEvent"
#: Of a program with one wave of tasks, in either kind. The clear is a copy, since a memset would
#: allocate.
PROTOCOL = ["aclrtMemcpyAsync", RECORD, *[WAIT, LAUNCH, RECORD] * 2, WAIT, WAIT, RECORD]


def calls_of(function, *arguments):
    acl.library.fake_ascend_heard.restype = ctypes.c_char_p
    acl.library.fake_ascend_listen()
    function(*arguments)
    return acl.library.fake_ascend_heard().decode().split()


def launch_in_every_way():
    """Checks the calls and the results, and returns the order of the two launches."""
    x, w = torch.ones(100).npu(), torch.zeros(100).npu()
    step = lw.prepare(update, [w], [x], 1.0)
    own, graph = lw.Stream("ascend"), torch.npu.NPUGraph()
    gc.collect()
    own.synchronize()  # It ends what earlier work holds, whose retirement would be counted.
    heard = [calls_of(step, [w], [x], 1.0)]
    with torch.npu.graph(graph):
        heard.append(calls_of(step, [w], [x], 2.0))
    graph.replay()
    torch.npu.synchronize()
    with own, lw.Trace() as trace:
        heard.append(calls_of(step, [w], [x], 4.0))
    with lw.capture(own) as ours:
        heard.append(calls_of(step, [w], [x], 8.0))
    ours.replay()
    own.synchronize()
    assert w.tolist() == [-30] * 100
    for calls in heard:
        assert calls[calls.index(PROTOCOL[0]) :][: len(PROTOCOL)] == PROTOCOL
        assert not [name for name in calls if "Malloc" in name or "Memset" in name]
    assert heard[0][-len(PROTOCOL) - 2 :] == [CONTEXT, CAPTURE, *PROTOCOL]
    return [line.split()[0] for line in str(trace).splitlines() if " launch " in line]


def test_a_call_is_one_launch():
    x = torch.ones(5).npu()
    lw.neg(x, out=x)
    assert calls_of(lambda: lw.neg(x, out=x)) == [CONTEXT, LAUNCH]


def test_a_handshake_asks_and_allocates_nothing():
    assert lw._core.handshake_failure("ascend") is None
    assert launch_in_every_way() == ["compute", "control"]


WITHOUT_HANDSHAKE = """
    import json, test_any_device, test_submits
    from lanewise._command import doctor
    if refused := {refused!r}:
        npu.acl.library.fake_ascend_fail(refused.encode(), 0, 507018)
    order = test_submits.launch_in_every_way()
    test_any_device.TestAscend().test_a_run_stops_at_its_first_error()
    said = list(doctor._ascend())
    print(json.dumps([order, said[1], npu.acl.count("aclrtRegisterCpuFunc")]))
"""


@pytest.mark.parametrize(
    ("aicpu", "refused", "words"),
    [
        ("blind", "", "a trial run on the AICPU: "),
        ("", "aclrtRegisterCpuFunc", "loading the scheduler onto the AICPU: "),
    ],
)
def test_without_a_handshake_programs_run_in_order_and_doctor_says_so(aicpu, refused, words):
    printed = run_on_npu(WITHOUT_HANDSHAKE.format(refused=refused), FAKE_ASCEND_AICPU=aicpu)
    order, said, trials = json.loads(printed)
    assert order == ["control", "compute"]
    assert said.startswith(f"its programs use the ordered kind of submit ({words}")
    assert trials == 2, "one for each device"


def test_no_trial_runs_under_capture():
    code = """
    import pytest
    x = torch.ones(1).npu()
    with torch.npu.graph(torch.npu.NPUGraph()), pytest.raises(RuntimeError, match="captur"):
        lw.neg(x, out=x)
        lw._core.handshake_failure("ascend")
    print(npu.acl.count("aclrtRegisterCpuFunc"), lw._core.handshake_failure("ascend"))
    """
    assert run_on_npu(code) == "0 None"


def test_on_cann_8_5_a_graph_outlives_its_program(tmp_path):
    (tmp_path / "lib64").symlink_to(acl.FOLDER / "8.5/lib64")
    (tmp_path / "stand_in").symlink_to(acl.FOLDER / "stand_in")
    code = """
    import test_any_device, test_submits
    for _ in range(2):  # The second time, graphs get the addresses of destroyed graphs.
        test_submits.launch_in_every_way()
        test_any_device.TestAscend().test_mixed_operators_in_a_graph_of_pytorchs()
    print(lw._core.describe_npu("ascend")[2])
    """
    assert run_on_npu(code, FAKE_ASCEND=str(tmp_path)) == "8.5.0-fake"
