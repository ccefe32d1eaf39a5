import os
from pathlib import Path

import torch
from hypothesis import HealthCheck, settings

# `make sweep` asks for many more examples, from another seed each time.
SWEEP = int(os.environ.get("SWEEP_EXAMPLES", "0"))
settings.register_profile(
    "lanewise",
    max_examples=SWEEP or 150,
    derandomize=not SWEEP,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("lanewise")

# On Intel processors, PyTorch's first tanh can be inaccurate if two threads start it at once.
torch.tanh(torch.ones(1))

# The thresholds are the defaults, whatever this user has tuned.
os.environ.pop("LANEWISE_TUNING", None)
os.environ["XDG_DATA_HOME"] = str(Path(__file__).parents[2] / "build/data")

# Tests count compiles, so no kernel comes from disk unless a test asks for that.
os.environ["LANEWISE_CACHE_BYTES"] = "0"
for name in ("BUNDLE", "RECORD", "STRICT"):
    os.environ.pop(f"LANEWISE_{name}", None)
