# Triton launches through the driver, and PyTorch hears of the fault.
# options: --pinpoint
# expect: cause=kernel.illegal-address kernel=gather code=700
import torch
import triton
import triton.language as tl


@triton.jit
def gather(source, indices, target):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN201
    lanes = tl.arange(0, 128)
    tl.store(target + lanes, tl.load(source + tl.load(indices + lanes)))  # inside


values, indices = torch.rand(128, device="cuda"), torch.arange(128, device="cuda")
gathered = torch.empty_like(values)
for step in range(50):
    indices += (step == 30) << 36
    gather[(1,)](values, indices, gathered)  # here
    values = gathered * 2
print(values.sum().item())
