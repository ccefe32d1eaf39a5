"""The tests that every kind of device passes alike."""

import gc
import json

import pytest
import torch

import lanewise as lw
from lanewise import _tuning
from lanewise._base import devices
from lanewise._command import main
from lanewise._torch import tuner

from random_calls import check_fused_against_calls
from support import assert_same, counting, tensor_values

RAMP = torch.linspace(-3, 3, 64 * 80).view(64, 80)


@lw.pointwise
def axpy(a, x, y):
    return a * x + y


def update(weights, gradients, rate):
    for w, g in zip(weights, gradients, strict=True):
        axpy(-rate, lw.mul(g, 2), w, out=w)


def outcome(op, *tensors, **options):
    """What becomes of PyTorch's call under `use`: "ran", or why it fell back."""
    lw.report(reset=True)
    with lw.use(include=op, **options):
        result = getattr(torch, op)(*tensors)
    torch.testing.assert_close(result.cpu(), getattr(torch, op)(*(x.cpu() for x in tensors)))
    calls = lw.report()[op]
    return "ran" if calls.ran else " ".join(calls.fell_back.keys() - {"excluded"})


class AnyDevice:
    """The tests of a kind of device subclass it."""

    #: Lanewise's name for it.
    kind: str
    #: Such as `torch.cuda`, and its class of graphs.
    module: object
    Graph: type

    def there(self, x):
        return x.to(devices.in_pytorch(self.kind))

    def full(self, value):
        return self.there(torch.full((100,), value))

    def test_in_place_and_into_an_empty_out(self):
        given = tensor_values("float32", (130, 132))
        x, out = self.there(given), self.there(torch.empty(0))
        assert lw.mul(x, 2, out=x) is x
        assert lw.neg(x, out=out) is out
        assert_same(out.cpu(), -(given * 2))
        with pytest.raises(ValueError, match="overlaps"):
            lw.neg(x[1:], out=x[:-1])

    def test_a_fused_program_gives_the_bits_of_its_calls(self):
        launches = [check_fused_against_calls(seed, self.there, length=8) for seed in range(3)]
        assert sum(launches) < 3 * 8

    def test_a_prepared_function_uses_pytorchs_own_ops(self):
        def function(p, g, mean, rate):
            mean.mul_(0.5).add_(g, alpha=2)
            torch._foreach_sub_([p[1:], p[0]], [mean[:-1] * rate, g[-1].flip(0)])
            edges = p.new_zeros(2, 40)
            edges[:, 1:-1] = torch.where(p[:2, 2:] > p[:2, :-2], rate, g[0, 1:-1])
            return torch.cat([edges, p.t()[::2].reshape(-1, 40)]).half()[1:]

        given = [(torch.arange(240.0).reshape(6, 40) * k) % 7 for k in (1, 2, 3)]
        moved = [self.there(x) for x in given]
        with lw.prepare(function, *moved, 1.0) as step:
            for rate in (0.5, 0.25):
                assert_same(step(*moved, rate).cpu(), function(*given, rate))
        assert_same(moved[0].cpu(), given[0])
        with pytest.raises(TypeError, match="'cpu' works on argument 'x'"):
            lw.prepare(lambda x: x.cpu(), moved[0])

    def test_a_division_by_zero_is_raised(self):
        x = self.there(torch.arange(5))
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            lw.floor_divide(x, x)
        assert lw.floor_divide(x, x + 1).tolist() == [0] * 5

    def test_it_draws_the_numbers_that_the_cpu_does(self):
        both = lw.pointwise(lambda x, seed: (x + lw.rand(seed=seed), lw.randn(seed=seed)))
        x, seed = RAMP[:9].T, torch.tensor(2**40 + 7)
        for found, expected in zip(
            both(self.there(x), self.there(seed)), both(x, seed), strict=True
        ):
            assert_same(found.cpu(), expected)

    def test_lookups(self):
        formula = lw.pointwise(lambda table, i, x: table[i, 3] + table.gather(0, i) * x)
        args = RAMP.T, torch.arange(9 * 64).view(9, 64) % 80, RAMP[0, :64]
        table, i, x = map(self.there, args)
        assert_same(formula(table, i, x).cpu(), formula(*args))
        if self.kind == "cuda":  # On an NPU, PyTorch runs the function.
            with pytest.raises(IndexError, match="out of bounds"):
                lw.pointwise(lambda table, i: table[i, 3])(table, i + 1)
            with pytest.raises(RuntimeError, match="gather is out of bounds"):
                lw.pointwise(lambda table, i: table.gather(0, i))(table, i - 1)

    def test_a_reduction_has_a_kernel_or_is_pytorchs(self):
        x = self.there(RAMP[:9])
        with counting() as moves:
            found = lw.softmax(x, 1)
        assert moves["launches"] == (self.kind == "cuda")
        torch.testing.assert_close(found.cpu(), RAMP[:9].softmax(1))
        compiled = torch.compile(lambda x: (x * 2).amax(1) + 1, backend="lanewise")
        assert_same(compiled(x).cpu(), RAMP[:9, -1] * 2 + 1)
        if self.kind != "cuda":
            with pytest.raises(TypeError, match=r"ascend\S* has no kernels that reduce"):
                lw.prepare(lambda x: lw.sum(x, 1), x)
            with pytest.raises(TypeError, match="'sum' works on argument 'x' outside a kernel"):
                lw.prepare(lambda x: x.sum(1), x)

    def test_it_runs_on_pytorchs_current_stream(self):
        x, side = self.there(torch.zeros(1 << 12)), self.module.Stream()
        for _ in range(10):
            side.wait_stream(self.module.current_stream())
            with self.module.stream(side):
                for _ in range(3):
                    lw.add(x, 1, out=x)
                x.mul_(0.5)
            self.module.current_stream().wait_stream(side)
            lw.add(x, -1.5, out=x)
        assert x.abs().max().item() == 0

    def test_events_order_streams_and_errors_come_at_a_synchronize(self):
        first, second, x = lw.Stream(self.kind), lw.Stream(self.kind), self.full(1.0)
        zeros = self.there(torch.zeros(3, dtype=torch.int64))
        assert first.device == f"{self.kind}:0"
        with first:
            y = lw.add(x, 1)
            lw.floor_divide(zeros, zeros)
        second.wait(first)
        with second:
            z = lw.mul(y, 2)
        second.synchronize()
        assert z.tolist() == [4] * 100
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            first.synchronize()
        first.synchronize()

    def test_a_run_stops_at_its_first_error(self):
        def work(x, total):
            lw.add(total, lw.floor_divide(6, x), out=total)

        total = self.there(torch.zeros(3, dtype=torch.int64))
        step = lw.prepare(work, self.there(torch.arange(3)), total)
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            step(self.there(torch.arange(3)), total)
        step(self.there(torch.arange(1, 4)), total)
        assert total.tolist() == [6, 3, 2]

    def test_a_program_hoists_costly_work_on_a_broadcast_input(self):
        @lw.pointwise
        def scaled(x, row, shift):
            for _ in range(12):
                row = lw.tanh(row) + shift
            return x * row

        x = self.there(torch.linspace(-1, 1, 1024 * 256).view(1024, 256))
        row = self.there(torch.linspace(0, 3, 256))
        step = lw.prepare(lambda *args: scaled(*args), x, row, torch.tensor(0.5))
        with counting() as counts:
            result = step(x, row, torch.tensor(0.25))
        assert counts["launches"] == 2
        assert_same(result.cpu(), scaled(x.cpu(), row.cpu(), torch.tensor(0.25)))

    def test_each_launch_has_results_of_its_own(self):
        x = self.full(1.0)
        step = lw.prepare(lambda x: lw.mul(x, 2), x)
        direct, graph = [step(x), step(step(x))], self.Graph()
        with self.module.graph(graph):
            captured = [step(x), step(step(x))]
        lw.mul(x, 10, out=x)
        graph.replay()
        assert [y.tolist()[0] for y in direct + captured] == [2, 4, 20, 40]

    def test_mixed_operators_in_a_graph_of_pytorchs(self):
        x, w = self.full(1.0), self.full(0.0)
        step = lw.prepare(update, [w], [x], 1.0)

        def model(rate):
            hidden = axpy(2, x.cumsum(0), x)
            step([w], [hidden], rate)
            with lw.use(include="add", fallback="never"):
                return lw.neg(w).flip(0) + 1

        side = self.module.Stream()
        side.wait_stream(self.module.current_stream())
        with self.module.stream(side):
            model(0.0)
        graph = self.Graph()
        with self.module.graph(graph):
            result = model(0.5)
        assert w.tolist() == [0.0] * 100
        step.close()
        gc.collect()
        total = torch.zeros(100)
        for value in (1.0, 3.0, -2.0):
            x.fill_(value)
            graph.replay()
            total += value * (2 * torch.arange(1, 101) + 1)
            assert_same(result.cpu(), total.flip(0) + 1)

    def test_moves_between_devices_and_their_errors_are_left_to_pytorch(self):
        x = self.there(RAMP)
        with lw.use(fallback="never"):
            back, there = x.to("cpu", torch.float16), RAMP.to(x.device, torch.float16)
            zeros = torch.zeros_like(x, device="cpu")
            with pytest.raises(RuntimeError, match="same device"):
                x + RAMP
        assert (back.device.type, there.device, zeros.device.type) == ("cpu", x.device, "cpu")
        assert torch.equal(back, RAMP.half())

    def test_an_expanded_tensor_that_is_converted_is_left_to_pytorch(self):
        x = self.there(RAMP)
        assert outcome("mul", x[0].expand(64, 80), x, fallback="never") == "ran"
        assert outcome("mul", x[0].half().expand(64, 80), x, fallback="never") == "settings"

    def test_a_call_whose_bits_could_change_does_not_wait_for_its_compile(self):
        assert outcome("div", self.there(RAMP), torch.tensor(3.0)) != "rare"

    def test_a_number_beside_half_precision_keeps_float32_in_a_sum(self):
        x = self.there(torch.full((100,), -60000.0).half())
        with lw.use(include="add", fallback="never"):
            assert (x + 70000.0).tolist() == [10000] * 100

    @pytest.mark.parametrize("op", [torch.add, torch.sub, torch.rsub, torch.pow])
    def test_a_formula_of_the_devices_own_gives_eagers_dtypes_and_strides(self, op):
        def pairs(move):
            x, whole = move(RAMP[:8, :8].abs()), move(RAMP[:8, :8].abs().int())
            return (x[0].expand(8, 8), x.T), (x.T, x), (whole, 2), (whole, 0.5), (x.half(), -2)

        for operands, on_cpu in zip(pairs(self.there), pairs(torch.clone), strict=True):
            with lw.use(include=op.__name__, fallback="never"), counting() as moved:
                ours = op(*operands)
            assert (ours.stride(), moved["launches"]) == (op(*on_cpu).stride(), 1)
            torch.testing.assert_close(ours.cpu(), op(*on_cpu))

    def test_a_compile_must_be_earned_and_thresholds_hold_for_a_model(self, tmp_path, monkeypatch):
        monkeypatch.setenv("LANEWISE_TUNING", str(tmp_path / "mine.json"))
        x, file = self.there(RAMP), _tuning.path(self.kind)
        _tuning.write(_tuning.path(), [])
        _tuning.write(file, [_tuning.Range("abs", "*", "*", 0, 100)], self.kind)
        assert outcome("abs", x) == "rare"
        with lw.record(tmp_path / "which waives the wait.jsonl"):
            assert outcome("abs", x) == "ran"
            assert outcome("abs", x[0]) == "slower"
            assert outcome("abs", RAMP[0]) == "ran"
            file.write_text(file.read_text().replace('"processor": "', '"processor": "Another '))
            assert outcome("abs", x[0]) == "ran"
        file.write_text(_tuning.path().read_text())
        words = f"not from an? [GN]PU.*`lanewise tune --device {self.kind}`"
        with pytest.warns(UserWarning, match=words):
            lw.use()

    def test_tune_writes_the_devices_own_file(self, tmp_path, monkeypatch):
        monkeypatch.setenv("LANEWISE_TUNING", str(tmp_path / "mine.json"))
        monkeypatch.setattr(tuner, "_GPU_SIZES", (1 << 8,))
        monkeypatch.setattr(tuner, "_LEAST_GPU_CALLS", 1)
        for name in ("_TIE", "_LASTING_WIN"):  # So that every race counts as lost.
            monkeypatch.setattr(tuner, name, 0.0)
        assert not main(["tune", "--device", self.kind, "--ops", "neg", "--dtypes", "float32"])
        written = json.loads((tmp_path / f"mine.{self.kind}.json").read_text())
        assert written["machine"]["processor"] == self.module.get_device_name(0)
        assert written["machine"]["isa"].startswith(devices.KINDS[self.kind].architecture_prefix)
        assert {row["layout"] for row in written["native"]} >= {"contiguous", "strided"}
        assert not (tmp_path / "mine.json").exists()
