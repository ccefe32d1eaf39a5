"""`lanewise precompile`, and processes that run from what it writes."""

import json
import os
import re
import struct
import subprocess
import sys

import numpy as np
import pytest

import lanewise as lw
from lanewise import _core, _tuning
from lanewise._deploy import lines

from support import FOREIGN_ISA, ROOT, RUNNABLE_ISAS, command, python, run_python, run_with_torch

WORKLOAD = ROOT / "tests/python/helpers/workload.py"
KEPT = ROOT / "tests/data"


def work(rows=5, columns=3, **settings):
    return python(WORKLOAD, rows, columns, **settings)


def precompile(*arguments):
    done = command("precompile", *arguments)
    assert done.returncode == 0, done.stderr
    return done


def strictly(bundle):
    return {"LANEWISE_BUNDLE": str(bundle), "LANEWISE_STRICT": "1"}


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    file = tmp_path_factory.mktemp("bundles") / "work.jsonl"
    assert work(LANEWISE_RECORD=file).stdout == "2\n"
    return file


@pytest.fixture(scope="module")
def bundle(record):
    file = record.with_name("work.lwb")
    assert "100%" in precompile(record, "-o", file).stderr
    return file


@pytest.mark.parametrize("size", [(5, 3), (1, 1), (300, 1), (1, 100), (2000, 120)])
def test_a_recorded_workload_compiles_nothing_at_any_size(bundle, size):
    done = work(*size, LANEWISE_BUNDLE=bundle)
    assert (done.stdout, done.stderr) == ("0\n", "")


def test_the_array_code_of_a_prepared_function_compiles_nothing(tmp_path):
    script = tmp_path / "stencil.py"
    script.write_text(
        "import numpy as np, lanewise as lw\n"
        "def smooth(u, rate):\n"
        "    flow = np.zeros(u.shape)\n"
        "    flow[1:] = np.tanh(u[1:] - u[:-1])\n"
        "    u += rate * flow\n"
        "    return np.concatenate([u, flow])\n"
        "u = np.arange(900.0).reshape(30, 30) % 7\n"
        "print(lw.prepare(smooth, u, 1.0)(u, 0.5).sum())\n"
    )
    first = python(script, LANEWISE_RECORD=tmp_path / "work.jsonl")
    precompile(tmp_path / "work.jsonl", "-o", tmp_path / "work.lwb")
    second = python(script, **strictly(tmp_path / "work.lwb"))
    assert (second.returncode, second.stderr) == (0, "")
    assert float(second.stdout) == float(first.stdout)


def test_long_rows_get_their_own_kernel_though_short_ones_were_recorded(record):
    assert lines.read(record)[0][0].access == ("cc-c", "cb-c")


@pytest.mark.parametrize(
    "operands",
    [
        lambda n: (np.ones((n, n), complex).T, np.ones((n, n), complex)),
        lambda n: (np.ones(20 * n, "f4")[::2], np.ones(1000 * n, "f4")[::100]),
        lambda n: (np.ones((n, 3, 3, 3, 3), "f4")[..., :2, :2, :2, :2], np.ones((n, 1, 1, 1, 1))),
    ],
    ids=["a transpose", "a short stride and a long one", "five dimensions"],
)
def test_a_record_asks_for_the_same_kernels_at_each_size(tmp_path, operands):
    asked = set()
    for n in (2, 8, 128, 1024):
        with lw.record(tmp_path / f"{n}.jsonl"):
            lw.add(*operands(n))
        asked.add(lines.read(tmp_path / f"{n}.jsonl")[0][0].access)
    assert len(asked) == 1


def test_layouts_that_were_not_recorded_are_right_too(bundle):
    code = f"""
        import itertools, runpy
        from lanewise._formula.probes import interpret
        formulas = runpy.run_path({str(WORKLOAD)!r})
        rng = np.random.default_rng(0)
        def views(dtype, rows, columns):
            big = (rng.standard_normal((2 * rows, 2 * columns)) * 9).astype(dtype)
            part = big[:rows, :columns]
            return [part, big[::2, ::2], part[::-1, ::-1], part[:1], part[:, :1], part.T.copy().T]
        for shape in [(3, 2), (70, 130), (600, 5)]:
            for name, dtype in [("scaled_tanh", "float32"), ("slope_and_place", "int8")]:
                for args in itertools.product(views("float32", *shape), views(dtype, *shape)):
                    np.testing.assert_equal(formulas[name](*args), interpret(formulas[name], *args))
            for out in views("float32", *shape)[1:3]:
                expected = interpret(formulas["scaled_tanh"], out, out)
                np.testing.assert_equal(formulas["scaled_tanh"](out, out, out=out), expected)
            expected = interpret(formulas["scaled_tanh"], out[1:], out[1:])
            formulas["scaled_tanh"](out[1:], out[1:], out=out[:-1])
            np.testing.assert_equal(out[:-1], expected)
        print(lw.stats()["compiles"])
    """
    assert run_python(code, **strictly(bundle)) == "0"


def test_one_bundle_serves_several_targets_and_is_reproducible(record, tmp_path):
    files = [tmp_path / "a", tmp_path / "b"]
    precompile(record, "-o", files[0], "--target", "avx512", "avx2", "sse2", "aarch64", "-j", "1")
    precompile(files[0], record, "-o", files[1])
    assert files[0].read_bytes() == files[1].read_bytes()
    for isa in RUNNABLE_ISAS:
        assert work(LANEWISE_ISA=isa, **strictly(files[0])).stdout == "0\n"


def test_a_lower_target_runs_and_a_higher_one_never_does(record, tmp_path):
    file = tmp_path / "bundle"
    lowest = RUNNABLE_ISAS[-1]
    precompile(record, "-o", file, "--target", lowest)
    assert work(**strictly(file)).stdout == "0\n"
    precompile(record, "-o", file, "--target", "avx512", FOREIGN_ISA)
    cause = f"its header has the targets (avx512, {FOREIGN_ISA}), and this process runs {lowest}"
    assert cause in work(LANEWISE_ISA=lowest, **strictly(file)).stderr
    assert work(LANEWISE_ISA=lowest, LANEWISE_BUNDLE=file).stdout == "2\n"


def test_strict_mode_refuses_a_compile_and_the_process_goes_on(bundle):
    code = f"""
        import runpy
        workload, out = runpy.run_path({str(WORKLOAD)!r}), np.zeros(2)
        for attempt in range(2):
            try:
                workload["scaled_tanh"](np.ones(2), 1.0, out=out)
            except RuntimeError as error:
                print(error)
            lw.load_bundle({str(bundle)!r})
        workload["run"](4, 4)
        assert not out.any()
    """
    without, lacking = run_python(code, LANEWISE_STRICT="1").splitlines()
    assert without.startswith(
        "scaled_tanh: no bundle is given in LANEWISE_BUNDLE, and LANEWISE_STRICT"
    )
    assert lacking.startswith(f"scaled_tanh: the bundle {bundle} has no kernel for these dtypes")


def with_kernels_zeroed(data):
    kernels, record_bytes = struct.unpack_from("<2Q", data, 32)
    start = 352 + 32 * kernels
    return data[:start] + bytes(len(data) - start - record_bytes) + data[-record_bytes:]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:1000], "it is cut short at byte 1000 of"),
        (
            lambda data: b"\x7fELF" + data[4:],
            "its first 16 bytes are not those of a Lanewise bundle",
        ),
        (lambda data: data[:16] + b"\2" + data[17:], "its header says format 2, and this release"),
        (with_kernels_zeroed, "the kernel at byte"),
    ],
)
def test_a_bad_bundle_is_a_miss_or_else_an_error(bundle, tmp_path, damage, cause):
    file = tmp_path / "bad"
    file.write_bytes(damage(bundle.read_bytes()))
    message = f"the bundle {file} cannot be used: {cause}"
    lenient, strict = work(LANEWISE_BUNDLE=file), work(**strictly(file))
    assert (lenient.stdout, lenient.stderr.count(message)) == ("2\n", 1)
    assert (strict.returncode, message in strict.stderr) == (1, True)
    with pytest.raises(ValueError, match=cause):
        _core.Bundle(bytes(file)).verify()


def test_no_worker_outlives_a_precompile_that_is_killed(record, tmp_path):
    (line, *_), _ = lines.read(record)
    formulas = (f"inputs 3; const int64 weak {x}; op add 0 3 _; return 4" for x in range(3000))
    many = (line._replace(recipe=line.recipe._replace(formula=x)).text() for x in formulas)
    (tmp_path / "many").write_text("".join(many))
    arguments = [sys.executable, "-m", "lanewise", "precompile", "many", "-o", "bundle"]
    process = subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE)
    shown = b""
    while not re.search(rb"[1-9]\d*/", shown) and process.poll() is None:
        shown += process.stderr.read1()
    process.terminate()
    process.communicate(timeout=60)  # A worker would hold the pipe open.
    assert (process.returncode, os.listdir(tmp_path)) == (-15, ["many"])


def test_a_failure_leaves_the_bundle_and_the_record_as_they_were(record, bundle, tmp_path):
    before, bad, empty = (
        (bundle.read_bytes(), record.read_bytes()),
        tmp_path / "bad",
        tmp_path / "empty",
    )
    bad.write_text(record.read_text().replace("op tanh", "op tank"))
    empty.touch()
    for arguments, cause in [
        (
            (bad, "-o", bundle),
            f"{bad}, line 1: clause 4 of the formula: there is no op named 'tank'",
        ),
        ((tmp_path / "none", "-o", bundle), "none cannot be read: No such file"),
        ((empty, "-o", bundle), "there is no kernel to compile"),
        (("--module", "no_such", "--dtypes", "int8", "-o", bundle), "no_such cannot be imported"),
        ((record, "-o", record), f"{record} is not a bundle, and is not replaced"),
    ]:
        done = command("precompile", *arguments)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert cause in done.stderr
    full = f"""
        import resource
        from lanewise._command import main
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
        print(main(["precompile", {str(record)!r}, "-o", {str(bundle)!r}]))
    """
    assert run_python(full) == "1"
    assert (bundle.read_bytes(), record.read_bytes()) == before
    assert sorted(bundle.parent.iterdir()) == [record, bundle]


def test_a_module_is_compiled_for_each_dtype_that_it_takes(tmp_path):
    (tmp_path / "formulas.py").write_text(
        "import lanewise as lw\n"
        "@lw.pointwise\ndef axpy(a: float, x, y, shift=0):\n    return a * x + y + shift\n"
        "mask = lw.pointwise(lambda x: x & 3)\n"
    )
    file = tmp_path / "bundle"
    done = precompile(
        "--module", tmp_path / "formulas.py", "--dtypes", "float32", "int16", "-o", file
    )
    assert "mask of" in done.stderr
    assert "in float32 is left out" in done.stderr
    code = """
        from formulas import axpy, mask
        x = np.arange(6).reshape(2, 3)
        floats = x.astype("float32"), np.ones(3, "float32")
        print(axpy(0.5, *floats).sum(), mask(x.astype("int16")).sum())
    """
    assert run_python(code, PYTHONPATH=str(tmp_path), **strictly(file)) == "13.5 7"


def test_a_model_recorded_under_enable_trains_from_its_bundle(tmp_path):
    code = """
        import os
        lw.enable(record=os.environ.get("RECORD"), fallback=os.environ["FALLBACK"])
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Linear(8, 40), torch.nn.GELU(), torch.nn.Linear(40, 1))
        weights = list(model.parameters())
        for _ in range(3):
            model(torch.randn(int(os.environ["ROWS"]), 8)).tanh().mean().backward()
            with torch.no_grad():
                torch._foreach_add_(weights, [x.grad for x in weights], alpha=-0.1)
        print(lw.stats()["compiles"] > 0, lw.report()["gelu_backward"].ran > 0)
        try:
            "RECORD" in os.environ or torch.tensor([1.0]).erfc()
        except RuntimeError as error:
            print(error)
    """
    record, file = tmp_path / "record", tmp_path / "bundle"
    assert run_with_torch(code, RECORD=str(record), FALLBACK="auto", ROWS="4").startswith("True")
    precompile(record, "-o", file)
    counts, refusal = run_with_torch(
        code, FALLBACK="never", ROWS="3000", **strictly(file)
    ).splitlines()
    assert counts == "False True"
    assert "LANEWISE_STRICT forbids a compile" in refusal


@pytest.mark.parametrize(
    "kept", sorted([*KEPT.glob("record-?.*"), *KEPT.glob("bundle-*")]), ids=lambda x: x.name
)
def test_what_earlier_releases_stored_compiles_again(kept, tmp_path):
    precompile(kept, "-o", tmp_path / "new", "--target", "native")
    assert work(40, 70, **strictly(tmp_path / "new")).stdout == "0\n"


STAGED = """
    joint = lw.pointwise(lambda u, v: lw.ndtr(u) * lw.ndtr(v))
    u, v = np.linspace(-2, 2, {0})[:, None], np.linspace(-1, 1, {0})
    result = joint(u, v)
    counts = lw.stats()
    from lanewise._formula.probes import interpret
    np.testing.assert_array_equal(result[::50], interpret(joint, u[::50], v))
    print(counts["compiles"], counts["disk_hits"])
"""


@pytest.mark.parametrize("recorded", [2, 200], ids=["too small for stages", "with stages"])
def test_a_bundle_has_the_stages_of_a_recorded_call(tmp_path, recorded):
    record, bundle = tmp_path / "record", tmp_path / "bundle"
    run_python(STAGED.format(recorded), LANEWISE_RECORD=record)
    rows = [json.loads(line) for line in record.read_text().splitlines()]
    assert [(x["version"], x.get("stage")) for x in rows] == [(1, None), (2, 0), (2, 1), (2, 2)]
    precompile(record, "-o", bundle)
    # The two hoisted stages have one kernel.
    assert run_python(STAGED.format(300), **strictly(bundle)) == "0 2"


def test_a_call_whose_stages_a_bundle_lacks_runs_as_one_kernel(tmp_path):
    record, bundle = tmp_path / "record", tmp_path / "bundle"
    run_python(STAGED.format(2), LANEWISE_RECORD=record)
    record.write_text(record.read_text().splitlines()[0])
    precompile(record, "-o", bundle)
    assert run_python(STAGED.format(300), **strictly(bundle)) == "0 1"
    assert run_python(STAGED.format(300), LANEWISE_BUNDLE=bundle, LANEWISE_CACHE_BYTES="0") == "0 1"


def test_the_stages_in_a_kept_record_still_serve_and_keep_their_version(tmp_path):
    precompile(KEPT / "record-2.jsonl", "-o", tmp_path / "new")
    assert run_python(STAGED.format(300), **strictly(tmp_path / "new")) == "0 2"
    rows = map(json.loads, _core.Bundle(bytes(tmp_path / "new")).record().splitlines())
    assert {(x["version"], "stage" in x or "seam" in x["formula"]) for x in rows} == {
        (1, False),
        (2, True),
    }


def test_the_reductions_and_the_lookup_in_a_kept_record_still_serve(tmp_path):
    precompile(KEPT / "record-2-rows.jsonl", "-o", tmp_path / "new")
    rows = map(json.loads, _core.Bundle(bytes(tmp_path / "new")).record().splitlines())
    assert {(x["version"], "rows" in x["formula"]) for x in rows} == {(1, False), (2, True)}
    for shape in [(3, 2), (70, 300), (3, 100_000)]:
        done = python(WORKLOAD.with_name("row_workload.py"), *shape, **strictly(tmp_path / "new"))
        assert done.stdout == "0\n", done.stderr


def test_code_from_another_release_is_never_run():
    kept = KEPT / "bundle-1.lwb"
    lenient = work(LANEWISE_BUNDLE=kept)
    assert lenient.stdout == "2\n"
    assert (
        "its code is from another release of Lanewise; `lanewise precompile OLD" in lenient.stderr
    )


def test_a_tuning_file_of_each_version_opens():
    _, ranges = _tuning.parse((KEPT / "tuning-1.json").read_bytes())
    assert ranges == (("add", "float32", "short rows", 2896, None), ("gelu", "*", "*", 0, 256))


def test_a_sample_of_the_newest_version_of_each_format_is_kept(bundle):
    (bundle_version,) = struct.unpack_from("<Q", bundle.read_bytes(), 16)
    newest = f"record-{lines.VERSION} bundle-{bundle_version} tuning-{_tuning.VERSION}"
    assert set(newest.split()) <= {file.stem for file in KEPT.iterdir()}
