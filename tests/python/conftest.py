import os
import threading

import pytest
from hypothesis import HealthCheck, settings

# `make sweep` asks for many more examples, from another seed each time.
EXAMPLES = int(os.environ.get("SWEEP_EXAMPLES", "0"))
settings.register_profile(
    "lanewise",
    max_examples=EXAMPLES or 150,
    derandomize=not EXAMPLES,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("lanewise")


@pytest.fixture(scope="session", autouse=True)
def _first_tanh():
    """On Intel processors, PyTorch's first tanh can be inaccurate if two threads start it."""
    import torch  # Not above, since the process that only hands out tests has no use for it.

    torch.tanh(torch.ones(1))


@pytest.fixture(autouse=True)
def _no_threads_of_earlier_tests(monkeypatch):
    """`fuse` defers less beside another thread, and Dask leaves its pool of them behind."""
    every = threading.enumerate
    earlier = set(every()) - {threading.main_thread()}
    monkeypatch.setattr(threading, "enumerate", lambda: [x for x in every() if x not in earlier])
