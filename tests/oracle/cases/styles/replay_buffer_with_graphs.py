import torch
from torch import nn

policy = nn.Sequential(nn.Linear(16, 2048), nn.Tanh(), nn.Linear(2048, 4)).cuda()
memory = []
for t in range(10):
    state = torch.randn(64, 16).cuda()
    action = policy(state)
    reward = float(t)
    memory.append((t, state, action, reward))
print(len(memory), memory[0][2].shape)
