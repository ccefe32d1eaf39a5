"""`explain` leaves the program's data as it was, and says why it shows no kernel."""

import types

import numpy as np

import lanewise as lw

SIZE = 5000
FIELD = np.ones(SIZE)


def test_an_argument_that_holds_a_generator_is_not_changed():
    @lw.fuse
    def step(state):
        state.u = state.u * 2 + 1
        state.time += 1

    u = np.ones(SIZE)
    state = types.SimpleNamespace(u=u, time=0, source=(i for i in range(3)))
    assert len(step.explain(state).kernels) == 1
    assert state.u is u
    assert state.time == 0


def test_a_global_array_that_is_rebound_is_put_back():
    @lw.fuse
    def step(a):
        global FIELD
        FIELD = FIELD + a

    before = FIELD
    step.explain(np.ones(SIZE))
    assert FIELD is before


def test_arrays_that_stay_real_are_named():
    double = lw.fuse(lambda a: a * 2)
    assert "stand-in: >f8 (5000,)" in str(double.explain(np.ones(SIZE, ">f8")))
    assert "stand-in" not in str(double.explain(np.ones(SIZE)))


def test_a_generator_is_said_to_run_as_it_is():
    @lw.fuse
    def frames(a):
        yield a * 2

    assert "generator" in str(frames.explain(np.ones(SIZE)))


def test_a_long_history_of_arrays_counts_against_deferring():
    step = lw.fuse(lambda a, history: a * 2 + 1)
    a = np.ones(200_000)
    assert not step.explain(a, []).notes
    assert "does not pay" in str(step.explain(a, [np.ones(50) for _ in range(200)]))
