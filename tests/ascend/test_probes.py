"""What only a device can confirm. Each probe asserts what Lanewise needs, and notes what it saw.

A control does the thing that Lanewise avoids. Hardware may tolerate that, so a control's outcome
is asserted only against the fake.
"""

import json
import os
import subprocess
import sys
from ctypes import c_void_p

import pytest
import torch

import lanewise as lw

import npu
import partial_clear
import raw_acl as acl
from probe_program import RAMP, Work
from support import ROOT, assert_same

#: More than torch_npu's task queue holds.
QUEUED = 4500
#: The slot's run state, the notice and two mailboxes, in bytes.
TWO_CORES_CLEAR = 64 + 64 + 2 * 128


@pytest.fixture
def note(request):
    """For the report."""
    npu.moved(torch.zeros(1))  # It sets the device.
    return lambda text: request.node.user_properties.append(("observed", text))


@pytest.fixture
def control(note):
    def observe(what, seen, in_fake):
        note(f"Control, {what}: {seen}{'' if seen == in_fake else f' (the fake has {in_fake})'}.")
        assert seen == in_fake or not npu.IS_FAKE, what

    return observe


def handshake_failure():
    return lw._core.handshake_failure("ascend")


def test_the_kind_of_submit(note):
    failure = handshake_failure()
    note(f"Ordered ({failure})." if failure else "The AICPU's handshake works.")
    work = Work()
    work.launch(1.0)
    work.expect(1.0)


def captured(work, amount):
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        work.launch(amount)
    return graph


def test_ordering_behind_a_full_task_queue(note, control):
    x, one, seen = (npu.moved(torch.full((16,), value)) for value in (0.0, 1.0, 0.0))
    kept = c_void_p(torch.npu.current_stream().npu_stream)
    lw.add(x, one, out=seen)  # The queue would empty during a compile.

    def queued_before(read):
        x.zero_()
        torch.npu.synchronize()
        for _ in range(QUEUED):
            x.add_(one)
        read()
        torch.npu.synchronize()
        return int(seen.cpu().min())

    assert queued_before(lambda: lw.add(x, one, out=seen)) == QUEUED + 1
    note(f"A call came after all {QUEUED} queued ops.")
    codes = []
    count = queued_before(lambda: codes.append(acl.copy(seen, x, kept)))
    assert codes == [0]
    control("a copy on a kept stream", "overtook" if count < QUEUED else "in order", "overtook")
    note(f"It came after {count} of them.")


@pytest.mark.parametrize("through", ["torch.npu.graph", "aclmdlRI"])
def test_both_side_streams_in_one_capture(through, note):
    work, caller = Work(), torch.npu.Stream()
    with lw.Trace() as trace:
        if through == "aclmdlRI":
            with torch.npu.stream(caller), acl.Graph(c_void_p(caller.npu_stream)) as graph:
                work.launch(2.0)
        else:
            graph = captured(work, 2.0)
    launches = [line.split()[0] for line in str(trace).splitlines() if " launch " in line]
    assert launches == (["control", "compute"] if handshake_failure() else ["compute", "control"])
    work.expect()
    for _ in range(3):
        graph.replay()
        work.expect(2.0)
    graph.reset()
    note("The capture ran nothing, and each of 3 replays ran the workers and the scheduler.")


def test_several_graphs_on_one_context(note):
    first = Work()
    second = Work(first.program.context)
    graphs = [captured(first, 1.0), captured(second, 2.0), captured(first, 3.0)]
    for _ in range(3):
        for place in (0, 1, 2, 2, 1, 0):
            graphs[place].replay()
        first.launch(4.0)
        graphs[1].replay()
        first.expect(1.0, 3.0, 3.0, 1.0, 4.0)
        second.expect(2.0, 2.0, 2.0)
    for graph in graphs:
        graph.reset()
    note("3 graphs of 2 programs were right: alternating, back to back, and around eager launches.")


def test_the_smallest_handshake_region_to_clear(tmp_path, note, control):
    if handshake_failure():
        pytest.skip("programs use the ordered kind")
    done = subprocess.run(
        [sys.executable, partial_clear.__file__, tmp_path],
        env=os.environ | {"PYTHONPATH": str(ROOT / "tests/python/helpers")},
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
    )
    rows = [json.loads(line) for line in done.stdout.splitlines() if line.startswith('["')]
    assert rows, done.stderr
    (_, outcome, whole), *rest = rows
    assert outcome == "right results", done.stderr
    note(f"A launch clears {whole} bytes, and is right.")
    assert whole >= TWO_CORES_CLEAR, "one core did all the work"
    for part, outcome, spared in rest:
        assert 0 < spared < whole
        note(f"With {part} left stale ({spared} bytes): {outcome}.")
    seen = {part: outcome for part, outcome, _ in rest}
    control("the process", "ended" if done.returncode == 0 else "crashed", "ended")
    is_harmless = seen.get("the mailboxes") == "right results"
    control("stale mailboxes", "harmless" if is_harmless else "harmful", "harmful")


def fork_and_join(flags):
    """What becomes of a capture that forks and joins a side stream with such events."""
    source, target = npu.moved(torch.ones(16)), npu.moved(torch.zeros(16))
    torch.npu.synchronize()
    with acl.stream() as main, acl.stream() as side, acl.event(flags) as a, acl.event(flags) as b:
        steps = [
            lambda: acl.attempt("aclrtRecordEvent", a, main),
            lambda: acl.attempt("aclrtStreamWaitEvent", side, a),
            lambda: acl.copy(target, source, side),
            lambda: acl.attempt("aclrtRecordEvent", b, side),
            lambda: acl.attempt("aclrtStreamWaitEvent", main, b),
        ]
        with acl.Graph(main) as graph:
            code = next(filter(None, (step() for step in steps)), 0)
        try:
            if code or graph.ending:
                return f"error {code or graph.ending}"
            acl.call("aclrtSynchronizeStream", side)
            if target.cpu().any():
                return "the side stream ran outside the capture"
            graph.replay()
            return "captured" if target.cpu().all() else "the side stream was lost"
        finally:
            graph.reset()


def test_a_wrong_event_flag(note, control):
    assert fork_and_join(acl.EVENT_SYNC) == "captured"
    note("Events from aclrtCreateEventExWithFlag and ACL_EVENT_SYNC fork and join a capture.")
    control("aclrtCreateEvent", fork_and_join(None), "error 207000")
    control("ACL_EVENT_TIME_LINE alone", fork_and_join(acl.EVENT_TIME_LINE), "error 207000")


def test_prepare_followed_by_a_captured_launch(note, control):
    work = Work()
    graph = captured(work, 1.0)
    graph.replay()
    work.expect(1.0)
    graph.reset()
    note("A program's first launch was captured, and its replay was right.")
    with acl.stream() as stream, acl.event() as earlier:
        acl.call("aclrtRecordEvent", earlier, stream)
        acl.call("aclrtSynchronizeStream", stream)
        with acl.Graph(stream) as graph:
            code = acl.attempt("aclrtStreamWaitEvent", stream, earlier)
        graph.reset()
    control("a wait on an event from before the capture", code, 107024)


def test_a_change_of_caller_under_capture(note, control):
    work, warming, capturing = Work(), torch.npu.Stream(), torch.npu.Stream()
    with torch.npu.stream(warming):
        work.launch(1.0)
    # torch.npu.graph would wait for that launch first.
    with torch.npu.stream(capturing), acl.Graph(c_void_p(capturing.npu_stream)) as graph:
        work.launch(2.0)
    work.expect(1.0)
    graph.replay()
    work.expect(2.0)
    work.launch(3.0)
    work.expect(3.0)
    graph.reset()
    note("A launch on one stream, a capture on another and a launch on a third were right.")
    with acl.stream() as stream, acl.event() as outside, acl.event() as inside:
        acl.call("aclrtRecordEvent", outside, stream)
        with acl.Graph(stream) as graph:
            acl.call("aclrtRecordEvent", inside, stream)
            codes = acl.query(outside), acl.query(inside)
        graph.reset()
    note(f"Under capture, a query of an event from outside it gave {codes[0]}.")
    control("a query of a captured event", codes[1], 107028)


def test_mixed_operators_replay_with_a_pristine_restore(note):
    work = Work()
    source, result = npu.moved(RAMP), npu.moved(0 * RAMP)
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        torch.neg(source, out=work.x)
        work.launch(1.0)
        work.launch(2.0)
        torch.neg(lw.add(work.total, source), out=result)
    total = 0
    for scale in range(1, 11):
        source.copy_(npu.moved(scale * RAMP))
        graph.replay()
        total += 5 * scale
        assert_same(result.cpu(), (total - scale) * RAMP, signed_zeros=False)
    graph.reset()
    note("Native ops, a call and two launches of one program were right in each of 10 replays.")
