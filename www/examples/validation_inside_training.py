# A denoiser is tested after every second step. The test
# losses are detached, and memory still grows: each one
# is a scalar that owns a buffer as large as its batch.
import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(
    nn.Conv2d(1, 2, 3, padding=1),
    nn.ReLU(),
    nn.Conv2d(2, 1, 3, padding=1),
).cuda()
optimizer = torch.optim.Adam(model.parameters())
criterion = nn.MSELoss()
test_clean = torch.rand(16, 1, 96, 96).cuda()
test_noisy = test_clean + torch.randn_like(test_clean) / 9

test_losses = []
for step in range(12):
    clean = torch.rand(2, 1, 96, 96).cuda()
    noisy = clean + torch.randn_like(clean) / 9
    optimizer.zero_grad()
    criterion(model(noisy), clean).backward()
    optimizer.step()
    if step % 2 == 1:
        restored = model(test_noisy)
        loss = criterion(restored, test_clean)
        test_losses.append(loss.detach())

print(f"last test loss: {test_losses[-1]:.4f}")
