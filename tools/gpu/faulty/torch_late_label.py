# One label is out of range, long after plain kernels have begun to share their markers.
# expect: cause=kernel.assert kernel=nll_loss_forward code=710 says="did not finish"
import torch

model = torch.nn.Sequential(torch.nn.Linear(16, 16), torch.nn.LayerNorm(16), torch.nn.Linear(16, 10)).cuda()
optimizer = torch.optim.AdamW(model.parameters())
inputs, labels = torch.rand(32, 16, device="cuda"), torch.randint(0, 10, (1000, 32), device="cuda")
labels[900, 7] = 10
for batch in labels:
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(model(inputs) * 2 + 1, batch).backward()
    optimizer.step()
torch.cuda.synchronize()
