"""Prints what the report says of this host, for `prove.py`. It fails if there is no NPU to use."""

import torch

import lanewise as lw

import npu
import raw_acl

npu.moved(torch.zeros(1))
chip, release = raw_acl.chip(), raw_acl.release()
print("== facts")
print(f"Lanewise {lw.__version__} on {chip}.")
print(f"CANN {release}; PyTorch {torch.__version__}; torch_npu {npu.torch_npu.__version__}.")
if npu.IS_FAKE:
    print("SIMULATED: nothing here ran on an NPU, and the headers are from torch-npu's wheel.")
