import os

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
