"""`lw.optim`, held to `torch.optim`."""

import copy
import inspect
import io
import pickle
import random

import pytest
import torch

import lanewise as lw


class Lion(torch.optim.Optimizer):
    """The paper's algorithm."""

    def __init__(self, params, lr=1e-4, betas=(0.9, 0.99), weight_decay=0.0, maximize=False):
        super().__init__(
            params, {"lr": lr, "betas": betas, "weight_decay": weight_decay, "maximize": maximize}
        )

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            (first, second), decay = group["betas"], group["weight_decay"]
            for p in (p for p in group["params"] if p.grad is not None):
                g = -p.grad if group["maximize"] else p.grad
                mean = self.state[p].setdefault("exp_avg", torch.zeros_like(p))
                p -= group["lr"] * (torch.sign(first * mean + (1 - first) * g) + decay * p)
                mean.copy_(second * mean + (1 - second) * g)


CASES = [
    ("Adam", {}),
    ("Adam", {"weight_decay": 0.1, "amsgrad": True, "maximize": True, "betas": (0.4, 0.9)}),
    (
        "Adam",
        {"weight_decay": 0.1, "decoupled_weight_decay": True, "lr": torch.tensor(0.01).double()},
    ),
    ("AdamW", {"lr": 0.01}),
    ("AdamW", {"fused": True}),
    ("SGD", {"lr": 0.01}),
    ("SGD", {"momentum": 0.9, "dampening": 0.3, "weight_decay": 0.01}),
    ("SGD", {"momentum": 0.5, "nesterov": True, "maximize": True}),
    ("RMSprop", {}),
    ("RMSprop", {"centered": True, "momentum": 0.5, "weight_decay": 0.1, "maximize": True}),
    ("Adagrad", {}),
    ("Adagrad", {"lr_decay": 0.1, "initial_accumulator_value": 0.5, "weight_decay": 0.1}),
    ("Lion", {"lr": 0.01, "weight_decay": 0.1}),
    ("Lion", {"maximize": True}),
]
NAMES = ["Adam", "AdamW", "SGD", "RMSprop", "Adagrad", "Lion"]
for_each_optimiser = pytest.mark.parametrize("name", NAMES)


def theirs_of(name):
    return Lion if name == "Lion" else getattr(torch.optim, name)


def parameters(dtype=torch.float64):
    generator = torch.Generator().manual_seed(0)
    made = [torch.randn(x, generator=generator).to(dtype) for x in [(), (37,), (0,), (5, 9)]]
    return [x.requires_grad_() for x in (*made[:3], made[3].T.clone())]


class Pair:
    """Ours and PyTorch's, over equal parameters."""

    def __init__(self, name, options=(), dtype=torch.float64, groups=list, **ours):
        options = dict(options) or ({"momentum": 0.9} if name == "SGD" else {})
        self.params = parameters(dtype), parameters(dtype)
        self.ours = getattr(lw.optim, name)(
            groups(self.params[0]), **copy.deepcopy(options), **ours
        )
        self.theirs = theirs_of(name)(groups(self.params[1]), **copy.deepcopy(options))
        self.generator = torch.Generator().manual_seed(1)

    def draw(self, missing=()):
        for i, (p, q) in enumerate(zip(*self.params, strict=True)):
            g = torch.empty_like(p).normal_(generator=self.generator)
            p.grad, q.grad = (None, None) if i in missing else (g, g.clone())

    def step(self, count=1, missing=()):
        for _ in range(count):
            self.draw(missing)
            self.ours.step()
            self.theirs.step()

    def check(self, **tolerances):
        tolerances = tolerances or {"rtol": 1e-9, "atol": 1e-11}
        torch.testing.assert_close(*self.params, **tolerances)
        states = (
            {i: state for i, state in x.state_dict()["state"].items() if state}
            for x in (self.ours, self.theirs)
        )
        torch.testing.assert_close(*states, **tolerances)


@pytest.mark.parametrize(("name", "options"), CASES)
def test_200_steps_are_pytorchs(name, options):
    pair = Pair(name, options)
    pair.step(200)
    pair.check()
    assert not pair.ours.fell_back
    assert isinstance(pair.ours, torch.optim.Optimizer if name == "Lion" else theirs_of(name))


@for_each_optimiser
def test_200_steps_in_float32(name):
    pair = Pair(name, dtype=torch.float32)
    pair.step(200)
    pair.check(rtol=1e-5, atol=1e-5)


def test_half_precision_is_rounded_once():
    pair = Pair("AdamW", {"lr": 0.1, "fused": True}, torch.bfloat16)
    pair.step(3)
    pair.check(rtol=2**-7, atol=1e-3)


@for_each_optimiser
def test_a_step_is_one_submit(name):
    pair = Pair(name, max_grad_norm=1.0)
    pair.step(2)
    with lw.Trace() as one:
        lw.prepare(lambda: None)()
    with lw.Trace() as trace:
        pair.step()
    assert len(str(trace).splitlines()) == len(str(one).splitlines()) > 1


@pytest.mark.parametrize(("name", "options"), [CASES[i] for i in (1, 6, 9, 11, 12)])
def test_missing_gradients(name, options):
    pair, draws = Pair(name, options), random.Random(0)
    pair.step(missing=range(4))
    pair.step(2, missing=[1])
    for _ in range(40):
        pair.step(missing=draws.sample(range(4), draws.randint(0, 3)))
    pair.check()
    assert set(pair.ours.fell_back) == {"too many sets of parameters"}


@pytest.mark.parametrize("name", ["AdamW", "SGD", "RMSprop"])
def test_groups_and_a_scheduler_that_also_moves_the_momentum(name):
    pair = Pair(name, groups=lambda x: [{"params": x[:2], "weight_decay": 0.2}, {"params": x[2:]}])
    schedulers = [
        torch.optim.lr_scheduler.OneCycleLR(x, [0.1, 0.01], total_steps=20)
        for x in (pair.ours, pair.theirs)
    ]
    for turn in range(20):
        pair.step()
        for scheduler in schedulers:
            scheduler.step()
            scheduler.optimizer.param_groups[0]["weight_decay"] = 0.2 if turn < 10 else 0
    pair.check()
    assert not pair.ours.fell_back


@for_each_optimiser
def test_a_group_that_is_added_later(name):
    pair = Pair(name, groups=lambda x: x[:2])
    pair.step(3)
    for optimiser, params in zip((pair.ours, pair.theirs), pair.params, strict=True):
        optimiser.add_param_group({"params": params[2:], "lr": 0.05})
    pair.step(3)
    pair.check()


def through_a_file(state):
    file = io.BytesIO()
    torch.save(state, file)
    file.seek(0)
    return torch.load(file)


@for_each_optimiser
def test_state_dicts_are_exchanged(name):
    pair = Pair(name)
    pair.step(3)
    ours, theirs = (through_a_file(x.state_dict()) for x in (pair.ours, pair.theirs))
    assert ours["param_groups"] == theirs["param_groups"]
    pair.step(2)
    pair.ours.load_state_dict(theirs)
    pair.theirs.load_state_dict(ours)
    pair.step(3)
    pair.check()


def test_state_and_parameters_may_change_between_steps():
    pair = Pair("Adam")
    pair.step(3)
    for optimiser, params in zip((pair.ours, pair.theirs), pair.params, strict=True):
        optimiser.state[params[0]]["step"].fill_(40)
        optimiser.state[params[3]]["exp_avg"] = torch.ones(9, 5, dtype=torch.float64)
        del optimiser.state[params[1]]
        params[3].data = params[3].data.contiguous()
    pair.step(3)
    pair.check()


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_goes_on_alone(copied):
    pair = Pair("AdamW", max_grad_norm=1e9)
    pair.step(2)
    pair.ours = copied(pair.ours)
    pair.params = pair.ours.param_groups[0]["params"], pair.params[1]
    pair.step(2)
    pair.check()
    assert pair.ours.max_grad_norm == 1e9


@pytest.mark.parametrize(
    ("name", "dtype"), [*((x, torch.float64) for x in NAMES), ("AdamW", torch.complex128)]
)
def test_clipping_is_clip_grad_norm_but_leaves_the_gradients(name, dtype):
    pair = Pair(name, dtype=dtype, groups=lambda x: [{"params": x[:2]}, {"params": x[2:]}])
    for most in (0.5, 100, 2.0, 2.0):
        pair.draw()
        pair.ours.max_grad_norm = most
        pair.ours.step()
        torch.testing.assert_close(*([p.grad for p in x] for x in pair.params), rtol=0, atol=0)
        norm = torch.nn.utils.clip_grad_norm_(pair.params[1], most)
        pair.theirs.step()
        torch.testing.assert_close(pair.ours.grad_norm, norm)
    pair.check()
    assert pair.ours.fell_back == ({"dtype torch.complex128": 4} if dtype.is_complex else {})


def test_lion_takes_a_complex_number_as_two_real_ones():
    z = torch.tensor([1 + 2j, -3j], requires_grad=True)
    z.grad = torch.tensor([1 - 1j, -2 + 5j])
    lw.optim.Lion([z], lr=0.5).step()
    assert z.tolist() == [0.5 + 2.5j, 0.5 - 3.5j]


@pytest.mark.parametrize("options", [{}, {"fused": True}])
def test_grad_scaler_unscales_and_skips(options):
    pair = Pair("AdamW", options, torch.float32)
    scalers = [torch.amp.GradScaler("cpu", growth_interval=2) for _ in range(2)]
    for factor in (1.0, 2.0, float("inf"), 0.5, 3.0):
        for scaler, optimiser, params in zip(
            scalers, (pair.ours, pair.theirs), pair.params, strict=True
        ):
            optimiser.zero_grad()
            scaler.scale(factor * sum((p**2).sum() for p in params)).backward()
            scaler.step(optimiser)
            scaler.update()
    pair.check(rtol=1e-5, atol=1e-6)
    assert pair.ours.state[pair.params[0][0]]["step"] == 4
    assert scalers[0].get_scale() == scalers[1].get_scale()


@pytest.mark.parametrize("name", ["SGD", "Adagrad"])
@pytest.mark.filterwarnings("ignore:Sparse invariant")
def test_sparse_gradients_run_natively(name):
    pair = Pair(name)
    pair.step(2)
    pair.draw()
    for params in pair.params:
        params[1].grad = params[1].grad.to_sparse()
    pair.ours.step()
    pair.theirs.step()
    pair.step()
    pair.check()
    assert pair.ours.fell_back == {"a sparse tensor": 1}


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_hooks_and_the_closure_run_once(dtype):
    pair, seen = Pair("Adam", dtype=dtype), []
    pair.ours.register_step_pre_hook(lambda *_: seen.append("before"))
    pair.ours.register_step_post_hook(lambda *_: seen.append("after"))

    def closure():
        seen.append("closure")
        loss = pair.params[0][1].abs().sum()
        loss.backward()
        return loss

    with torch.no_grad():
        assert pair.ours.step(closure) > 0
    assert seen == ["before", "closure", "after"]


def test_a_differentiable_step_has_its_gradient():
    start = torch.ones(3, requires_grad=True)
    p = start.clone()
    p.grad = 3 * start
    optimiser = lw.optim.SGD([p], lr=0.5, differentiable=True)
    optimiser.step()
    p.sum().backward()
    assert start.grad.tolist() == [-0.5] * 3


def test_autograd_sees_that_a_step_wrote():
    pair = Pair("SGD")
    pair.step(2)
    loss = (pair.params[0][1] ** 2).sum()
    pair.ours.step()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_state_of_another_shape_is_pytorchs_error():
    pair = Pair("Adam")
    pair.step(2)
    pair.ours.state[pair.params[0][1]]["exp_avg"] = torch.zeros(3, dtype=torch.float64)
    with pytest.raises(RuntimeError, match="must match the size"):
        pair.ours.step()


@pytest.mark.parametrize("name", NAMES[:-1])
def test_the_signature_is_pytorchs_and_the_clipping(name):
    for part in (lambda x: x, lambda x: x.__init__):
        *ours, last = inspect.signature(part(getattr(lw.optim, name))).parameters.values()
        assert ours == list(inspect.signature(part(theirs_of(name))).parameters.values())
        assert last.name == "max_grad_norm"


def test_plain_sgd_has_no_state():
    pair = Pair("SGD", {"lr": 0.1})
    pair.step(2)
    assert pair.ours.state_dict() == pair.theirs.state_dict()


@pytest.mark.filterwarnings("ignore:optimizer contains a parameter group with duplicate")
def test_a_tied_parameter_that_is_listed_twice():
    pair = Pair("SGD", groups=lambda x: [*x, x[1]])
    pair.step(3)
    pair.check()
    assert pair.ours.fell_back == {"a parameter that is listed twice": 3}


def test_a_group_cannot_clip_by_itself():
    with pytest.raises(ValueError, match="not in a parameter group"):
        lw.optim.AdamW([{"params": parameters(), "max_grad_norm": 1.0}])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("Adam", {"lr": -1}, "learning rate"),
        ("SGD", {"max_grad_norm": -1}, "max_grad_norm"),
        ("Lion", {"lr": float("nan")}, "learning rate"),
        ("Lion", {"betas": (0.9, 2)}, "betas"),
    ],
)
def test_bad_options(name, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(lw.optim, name)(parameters(), **options)
