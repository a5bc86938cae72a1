import math
from collections import OrderedDict

import torch
from torch import nn

torch.manual_seed(0)
print(torch.randn(2, 3), torch.randn(20), torch.randn(2, 2, 2), torch.randn(40, 50), sep="\n")
print(torch.tensor([1e-6, 1.0]), torch.tensor([1.0, 20000.0]), torch.tensor([0.0, math.inf, math.nan, -2.5]))
print(torch.tensor([-1.0, math.inf, 10.0]), torch.tensor(3.0), torch.tensor(1e-7), torch.tensor([True, False]))
print(torch.zeros(0), torch.zeros(0, 3), torch.zeros(0, dtype=torch.long), torch.ones(2, dtype=torch.int32))
print(torch.arange(2400).view(8, 3, 100))
print(torch.rand(9, requires_grad=True) * 2, nn.Parameter(torch.ones(2)), torch.rand(2).double(), sep="\n")
torch.set_printoptions(precision=2, sci_mode=False, linewidth=30)
print(torch.tensor([1e-6, 1.0, 300.5, 4.0, 5.0]))
torch.set_printoptions(sci_mode=True)
print(torch.tensor([1.0, 0.0]))

for module in [
    nn.Sequential(OrderedDict(stem=nn.Conv2d(2, 4, 3, 2, 1, groups=2, bias=False), act=nn.ReLU(inplace=True))),
    nn.ModuleList([nn.Linear(2, 2), nn.Linear(2, 2), nn.GELU(), nn.LeakyReLU(0.2, True), nn.ReLU6(), nn.ELU()]),
    nn.ModuleDict({"b": nn.BatchNorm2d(3), "a": nn.LayerNorm(3), "g": nn.GroupNorm(1, 3), "r": nn.RMSNorm(3)}),
    nn.ParameterList([torch.ones(2, 3)]),
    nn.ParameterDict({"b": torch.ones(2), "a": torch.ones(1)}),
    nn.Sequential(nn.MaxPool2d(2), nn.AvgPool1d(2), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.1)),
    nn.Sequential(nn.Upsample(scale_factor=2), nn.ZeroPad2d(1), nn.ConstantPad1d(1, 2.0), nn.PixelShuffle(2)),
    nn.Sequential(nn.Embedding(5, 2, padding_idx=-1), nn.LSTM(2, 3, 2, batch_first=True), nn.GRUCell(2, 3, False)),
    nn.Sequential(nn.ConvTranspose2d(1, 2, 3, 2, 1, 1), nn.InstanceNorm1d(2), nn.Softmax(1), nn.CrossEntropyLoss()),
    nn.TransformerDecoderLayer(4, 2, 8),
    torch.optim.AdamW(nn.Linear(1, 1).parameters()),
]:
    print(module)
