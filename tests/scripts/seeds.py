"""What PyTorch 2.11 draws on the CPU after `manual_seed(0)`: the first, middle and last element, and the next `rand`.

On shapes alone the large draws are skipped, and the number after them must be the same.
"""

import torch
from torch import nn

DRAWS = [
    (lambda: torch.rand(3), [0.4962566, 0.7682218, 0.0884774, 0.1320305]),
    (lambda: torch.randn(3), [1.5409961, -0.2934289, -2.1787894, 0.4556280]),
    (lambda: torch.randn(16), [-1.1258398, 0.3222749, -0.2472782, 0.6976676]),
    (lambda: torch.randn(1000, 37), [-1.1258398, 2.3228109, 1.3762894, 0.9620643]),
    (lambda: torch.randn(7, 5).t().normal_(1, 2), [3.4666724, 1.1103429, 2.4040587, 0.7365945]),
    (lambda: torch.rand(500, 100, dtype=torch.float64), [0.9700530, 0.7043683, 0.0989695, 0.7572086]),
    (lambda: torch.randn(333, dtype=torch.float64), [-2.3104118, -3.0465828, -1.1105857, 0.6149361]),
    (lambda: torch.empty(70, 90).uniform_(-0.3, 0.7), [0.1962566, 0.1639631, 0.2277715, 0.9186421]),
    (lambda: torch.randint(10, (5,)), [4, 3, 3, 0.6340787]),
    (lambda: torch.randint(2**40, (9,)) % 1000, [151, 347, 916, 0.1610295]),
    (lambda: torch.randperm(1000), [44, 302, 354, 0.4038634]),
    (lambda: torch.empty(9000).bernoulli_(0.3).cumsum(0), [0.0000000, 1351.0000000, 2668.0000000, 0.9940230]),
    (lambda: torch.empty(5000).exponential_(), [3.5083263, 0.7141755, 0.2214980, 0.8957354]),
    (lambda: nn.Linear(300, 200).weight, [-0.0004323, 0.0405637, 0.0344043, 0.5485377]),
    (lambda: nn.Embedding(100, 50).weight, [-1.1258398, 0.7638196, 0.4101420, 0.0374475]),
]

checked = 0
for draw, expected in DRAWS:
    torch.manual_seed(0)
    drawn = draw().flatten()
    found = [drawn[0].item(), drawn[len(drawn) // 2].item(), drawn[-1].item(), torch.rand(1).item()]
    for value, wanted in zip(found, expected):
        if repr(value) != "?":
            assert abs(value - wanted) <= 1e-6, (found, expected)
            checked += 1
    assert repr(found[-1]) != "?"
print(checked)
