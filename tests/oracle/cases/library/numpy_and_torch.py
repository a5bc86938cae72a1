import weakref

import numpy as np
import torch
from torch.utils.data import DataLoader

t, a, g = torch.ones(2), np.arange(2.0), torch.ones(2, requires_grad=True)


def show(*expressions):
    for text in expressions:
        try:
            print(text, "->", repr(eval(text)))
        except Exception as error:
            print(text, "raises", type(error).__name__)


shared = t.numpy()
shared[0] = 5
torch.from_numpy(a).add_(1)
torch.as_tensor(a).mul_(2)
torch.tensor(a).zero_()
np.array(t)[1] = 9
show("t", "a")

show("t + a", "t @ a", "t == a", "a == t", "a / t", "a + t", "a * t", "t < a", "g * a", "t.__setitem__(slice(2), a)")
show("np.float64(2) * g", "t * np.float32(2)", "np.exp(t)", "np.exp(g)", "np.mean(t)", "np.argmax(t)", "torch.cat([a, a])")
show("np.array([t, t])", "np.array([t[0], 1.0])", "np.mean([t[0], t[1]])", "np.array([g[0], g[1]])", "np.mean([g.sum()])")
show("np.concatenate([t, t])", "np.transpose(t[None], (1, 0))", "t.bfloat16().numpy()", "g.numpy()", "g.detach().numpy()")
show("torch.tensor([np.float64(1)])", "torch.tensor([np.float32(1), 1.0])", "torch.tensor([np.True_])")
show("torch.tensor(np.int32(3))", "torch.tensor([a, a])", "torch.Tensor(a)", "torch.LongTensor(np.arange(2))")
show("torch.from_numpy(a[::-1])", "torch.tensor(a[::-1])", "torch.from_numpy(a[::-1].copy())", "torch.from_numpy(a[0])")
show("t[np.array([1, 0])]", "t[a > 3]", "t[np.int64(1)]", "a[torch.tensor([1, 0])]", "torch.zeros(np.prod((1, 2)))")

samples = [(np.full(2, i, np.float32), np.int32(i), {"weight": np.float64(i)}) for i in range(4)]
print(next(iter(DataLoader(samples, batch_size=2))))

# An array keeps the storage, and neither the tensor nor its graph.
output = g * 2
watch, kept = weakref.ref(output), output.detach().numpy()
del output
print(watch(), kept)
