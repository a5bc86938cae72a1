import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import rnn


def digest(*tensors):
    # Weighted by position, so that a misplaced element shows.
    values = [v for t in tensors for v in t.detach().cpu().reshape(-1).tolist()]
    return f"{sum(abs(v) * (i % 13 + 1) * (0.5 if v < 0 else 1) for i, v in enumerate(values)):.4e}"


def probe(name, make, *shapes, call=lambda module, *inputs: module(*inputs)):
    torch.manual_seed(0)
    module = make().cuda()
    inputs = [torch.randn(shape).cuda().requires_grad_() for shape in shapes]
    out = call(module, *inputs)
    out.backward(torch.rand(out.shape).cuda())
    grads = [t.grad for t in (*inputs, *module.parameters()) if t.grad is not None]
    print(name, tuple(out.shape), digest(out), digest(*grads, *module.buffers()))


def packed(module, x):
    out, (h, c) = module(rnn.pack_padded_sequence(x.cpu(), [2, 5, 3], batch_first=True, enforce_sorted=False).cuda())
    padded, lengths = rnn.pad_packed_sequence(out, batch_first=True)
    return torch.cat([padded.flatten(), h.flatten(), c.flatten()]) * lengths[0].item()


def signed(module, *inputs):
    return module(*inputs, torch.tensor([1.0, -1.0, -1.0, 1.0]).cuda())


def translate(module, source, target):
    return module(source, target, tgt_mask=module.generate_square_subsequent_mask(4).cuda())


def first(module, *inputs):
    return module(*inputs)[0]


IMAGE, ROWS = (2, 4, 6, 6), (4, 5)
probe("reflect_conv", lambda: nn.Conv2d(4, 2, 3, padding=1, padding_mode="reflect"), IMAGE)
probe("sized_deconv", lambda: nn.ConvTranspose2d(4, 2, 3, 2, 1), IMAGE, call=lambda m, x: m(x, (12, 12)))
probe("pads", lambda: nn.Sequential(nn.ZeroPad2d(1), nn.ReplicationPad2d((1, 0, 2, 0))), IMAGE)
probe("pools", lambda: nn.Sequential(nn.MaxPool2d(2, 1), nn.AvgPool2d(2), nn.AdaptiveMaxPool2d(1)), IMAGE)
probe("shuffles", lambda: nn.Sequential(nn.PixelShuffle(2), nn.PixelUnshuffle(3), nn.UpsamplingBilinear2d(5)), IMAGE)
probe("tracked_instance_norm", lambda: nn.InstanceNorm2d(4, affine=True, track_running_stats=True), IMAGE)
probe("averaging_batch_norm", lambda: nn.BatchNorm2d(4, momentum=None), IMAGE)
probe("activations", lambda: nn.Sequential(nn.Softsign(), nn.Tanhshrink(), nn.Softmin(1), nn.Hardtanh(0, 0.2)), ROWS)
probe("more_activations", lambda: nn.Sequential(nn.PReLU(), nn.SELU(), nn.CELU(), nn.Hardsigmoid()), ROWS)
probe("ranking", lambda: nn.MarginRankingLoss(0.5), (4,), (4,), call=signed)
probe("hinge", nn.HingeEmbeddingLoss, (4,), call=signed)
probe("cosine", nn.CosineEmbeddingLoss, ROWS, ROWS, call=signed)
probe("triplet", lambda: nn.TripletMarginLoss(swap=True), ROWS, ROWS, ROWS)
probe("multilabel", nn.MultiLabelSoftMarginLoss, ROWS, ROWS)
probe("poisson", lambda: nn.PoissonNLLLoss(size_average=False), ROWS, ROWS)
probe("packed_lstm", lambda: nn.LSTM(4, 6, 2, bidirectional=True, proj_size=3), (3, 5, 4), call=packed)
probe("unbatched_gru", lambda: nn.GRU(5, 3, bias=False), ROWS, (1, 3), call=first)
probe("relu_rnn", lambda: nn.RNN(4, 3, 2, "relu", batch_first=True), (3, 5, 4), call=first)
probe("padded", nn.Identity, (2, 3), (4, 3), call=lambda m, *xs: rnn.pad_sequence(xs, True, 0.5))
probe("wide_keys", lambda: nn.MultiheadAttention(4, 2, 0, True, True, True, 3, 5), (2, 4), (4, 3), ROWS, call=first)
probe("transformer", lambda: nn.Transformer(8, 2, 1, 2, 16, 0.0), (3, 2, 8), (4, 2, 8), call=translate)
for equation, *shapes in [("...ij,jk", (2, 3, 4), (4, 5)), ("ab,bc,cd->da", (2, 3), (3, 4), (4, 5)), ("ij->j", ROWS)]:
    probe(equation, nn.Identity, *shapes, call=lambda m, *xs, equation=equation: torch.einsum(equation, *xs))
probe("tensordot", nn.Identity, (2, 3, 4), (4, 3), call=lambda m, a, b: torch.tensordot(a, b, ([1, 2], [1, 0])))
probe("meshgrid", nn.Identity, (2,), (3,), call=lambda m, *xs: torch.vstack(torch.meshgrid(*xs, indexing="xy")))
print(digest(nn.init.orthogonal_(torch.empty(3, 5)), nn.init.orthogonal_(torch.empty(4, 4), 2)))
print(digest(F.gumbel_softmax(torch.randn(3, 4), hard=True), F.dropout1d(torch.ones(2, 3, 2))))

# Evaluation takes another path through attention, which must give the same values.
x, hidden = torch.randn(2, 3, 16).cuda(), torch.tensor([[False, False, False], [False, False, True]]).cuda()
for norm_first in [False, True]:
    layer = nn.TransformerEncoderLayer(16, 2, 8, batch_first=True, norm_first=norm_first).cuda().eval()
    with torch.no_grad():
        print(digest(layer(x)), digest(layer(x, src_key_padding_mask=hidden)), digest(*layer.self_attn(x, x, x)))
