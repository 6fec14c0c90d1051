# NCCL, cuDNN's search, forked workers, a caught lack of memory, and compiled code in a graph.
import contextlib

import torch

torch.distributed.init_process_group("nccl", store=torch.distributed.HashStore(), rank=0, world_size=1)
torch.backends.cudnn.benchmark = True
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Conv2d(3, 16, 3).cuda())
images = torch.utils.data.TensorDataset(torch.rand(64, 3, 32, 32))
for (batch,) in torch.utils.data.DataLoader(images, 8, num_workers=2, pin_memory=True):
    model(batch.cuda(non_blocking=True)).sum().backward()
with contextlib.suppress(torch.OutOfMemoryError):
    torch.empty(1 << 42, device="cuda")
compiled = torch.compile(lambda values: (values.sin() + 1).sum(), mode="reduce-overhead")
for _ in range(4):
    compiled(torch.rand(99, device="cuda")).item()
torch.distributed.destroy_process_group()
