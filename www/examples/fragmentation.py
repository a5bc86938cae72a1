# 1.5 GiB of this 4 GB card is in use, and 1 GiB more does
# not fit. A tensor needs one unbroken block, and what is
# free lies in pieces between the tensors that were kept.
import torch

MIB = 2**18  # float32 numbers

# PyTorch keeps a freed block, and cuts later ones from it.
warm_up = torch.empty(3072 * MIB, device="cuda")
del warm_up

a = torch.empty(512 * MIB, device="cuda")
b = torch.empty(512 * MIB, device="cuda")
c = torch.empty(512 * MIB, device="cuda")
d = torch.empty(512 * MIB, device="cuda")
e = torch.empty(512 * MIB, device="cuda")
f = torch.empty(512 * MIB, device="cuda")
del b, d, f

result = torch.empty(1024 * MIB, device="cuda")
print(len(a) + len(c) + len(e) + len(result), "numbers")
