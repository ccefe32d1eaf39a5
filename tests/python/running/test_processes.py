"""Formulas and `enable` in other processes."""

import pickle
import textwrap

import numpy as np
import pytest

import lanewise as lw

import workload
from support import python, run_python


def run_file(folder, code):
    """A file, since a spawned child imports its parent's."""
    script = folder / "main.py"
    script.write_text(textwrap.dedent(code))
    done = python(script, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_formula_pickles_by_name_or_else_by_value():
    assert len(pickle.dumps(workload.scaled_tanh)) < 60
    offset = 7
    inner = lw.pointwise(lambda x: x + offset)

    @lw.pointwise
    def outer(x, mode="double", *, scale=2):
        return outer(x, "plain") * scale if mode == "double" else inner(x)

    pickled = pickle.dumps(outer)
    assert pickle.loads(pickled) is outer
    assert pickle.loads(pickle.dumps(lw.pointwise(outer)))(np.ones(1)).tolist() == [16]
    assert outer(np.ones(1)).tolist() == [16]
    offset = 100
    assert outer(np.ones(1)).tolist() == [202]
    code = f"""
        import pickle
        print(pickle.loads({pickled!r})(np.ones(1)))
        first, second = (pickle.loads({pickle.dumps(outer)!r}) for _ in range(2))
        print(first is second, first.__name__, first(np.ones(1)), first(np.ones(1), "plain"))
    """
    assert run_python(code) == "[16.]\nTrue outer [202.] [101.]"


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_children_run_formulas_and_enable(tmp_path, method):
    code = f"""
        import multiprocessing
        import torch
        import lanewise as lw

        @lw.pointwise
        def twice(x):
            return x * 2

        def work(formula):
            if {method!r} == "spawn":
                lw.enable(fallback="never")
            torch.set_num_threads(1)
            x = torch.full((1 << 20,), 3.0)
            return formula(x.neg())[-1].item(), lw.report()["neg"].ran

        if __name__ == "__main__":
            lw.enable(fallback="never")
            twice(torch.ones(1 << 20))
            with multiprocessing.get_context({method!r}).Pool(1) as pool:
                print(*pool.apply(work, [twice]))
    """
    assert run_file(tmp_path, code) == ["-6.0", "1"]


def test_two_ranks_train_under_distributed_data_parallel(tmp_path):
    code = """
        import os
        import torch
        import lanewise as lw

        def train(rank):
            torch.manual_seed(0)
            layers = torch.nn.Linear(16, 64), torch.nn.GELU(), torch.nn.Linear(64, 1)
            model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers))
            optimiser = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9, foreach=True)
            torch.manual_seed(rank + 1)
            for _ in range(4):
                optimiser.zero_grad()
                (model(torch.randn(32, 16)).tanh() - rank).square().mean().backward()
                optimiser.step()
            return torch.cat([x.detach().ravel() for x in model.parameters()])

        def main(rank):
            store = f"file://{os.getcwd()}/store"
            torch.distributed.init_process_group("gloo", store, rank=rank, world_size=2)
            expected = train(rank)
            lw.enable(fallback="never")
            ours = train(rank)
            torch.testing.assert_close(ours, expected)
            gathered = [torch.empty_like(ours) for _ in range(2)]
            torch.distributed.all_gather(gathered, ours)
            assert torch.equal(*gathered)
            os.write(1, b"%d " % lw.report()["gelu_backward"].ran)
            torch.distributed.destroy_process_group()

        if __name__ == "__main__":
            os.environ["GLOO_SOCKET_IFNAME"] = "lo"
            torch.multiprocessing.start_processes(main, nprocs=2, start_method="fork")
    """
    assert run_file(tmp_path, code)[-2:] == ["4", "4"]
