import torch
import wandb
from engine import run_epoch
from nets.mlp import Mlp
from torch.utils.data import DataLoader, TensorDataset, random_split

wandb.init(project="tables")
data = TensorDataset(torch.randn(40_000, 20), torch.randn(40_000, 1))
train, held_out = (DataLoader(part, batch_size=32) for part in random_split(data, [0.9, 0.1]))
model = Mlp(20).cuda()
optimizer = torch.optim.Adam(model.parameters())
scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)

best = float("inf")
for epoch in range(300):
    train_loss = run_epoch(model, train, optimizer)
    with torch.no_grad():
        held_out_loss = run_epoch(model, held_out)
    scheduler.step(held_out_loss)
    wandb.log({"train": train_loss, "held out": held_out_loss})
    if held_out_loss < best:
        best = held_out_loss
        torch.save(model.state_dict(), "best.pt")
model.load_state_dict(torch.load("best.pt"))
