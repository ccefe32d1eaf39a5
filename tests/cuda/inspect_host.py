"""Prints, as JSON, what this host has and lacks for the steps of `prove.py`, and their settings."""

import json
import os
import platform


def inspect(lacks, facts, environment):
    import torch

    try:
        from lanewise import _core
    except ImportError as error:
        return lacks.append(f"what Lanewise's extension is linked to: {error}")
    import gpu

    if gpu.IS_FAKE:
        facts.append("SIMULATED: nothing here ran on a GPU.")
    elif torch.version.cuda is None:
        lacks.append(f"a PyTorch that is built for CUDA; this one is {torch.__version__}")
    facts.append(
        f"Lanewise {_core.VERSION}, PyTorch {torch.__version__}, Python "
        f"{platform.python_version()}, {len(os.sched_getaffinity(0))} cores."
    )
    try:
        model, architecture, version = _core.describe_gpu("cuda")
    except RuntimeError as error:
        return lacks.append(f"a GPU: {error}")
    runs = f"{version // 1000}.{version % 1000 // 10}"
    facts.append(f"{model} ({architecture}), with a driver for CUDA {runs}.")
    try:
        facts.append(_core.describe_nvrtc(version))
    except RuntimeError as error:
        return lacks.append(f"NVRTC: {error}")
    if not gpu.IS_FAKE:
        # For the C++ tests, and for `precompile`, which would take the newest.
        environment["LANEWISE_NVRTC"] = facts[-1].partition(", from ")[2]
        # Some tests block one stream and wait for another, which must have a queue of its own.
        environment["CUDA_DEVICE_MAX_CONNECTIONS"] = "32"
    if lacks:
        return None
    try:
        torch.zeros(1, device="cuda")
    except RuntimeError as error:
        return lacks.append(f"a GPU that PyTorch can use: {error}")
    try:
        from lanewise._torch import bridge

        bridge.connect()
    except (ImportError, RuntimeError) as error:
        lacks.append(f"a PyTorch that Lanewise can serve: {error}")
    return None


found = {"lacks": [], "facts": [], "environment": {}}
inspect(**found)
print(json.dumps(found))
