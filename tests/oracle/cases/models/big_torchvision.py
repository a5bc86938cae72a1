import binascii

import torch
from torchvision import models


def describe(name, model):
    layout = [(key, tuple(value.shape)) for key, value in model.state_dict().items()]
    modules = [(key, repr(module)) for key, module in model.named_modules() if not list(module.children())]
    print(name, sum(p.numel() for p in model.parameters()), checksum(layout), checksum(modules))


def checksum(value):
    return binascii.crc32(repr(value).encode())


for name in "resnet18 resnet50 resnext50_32x4d wide_resnet50_2 vgg11_bn vgg16 alexnet".split():
    describe(name, getattr(models, name)(num_classes=10))
describe("dilated", models.resnet50(replace_stride_with_dilation=[False, True, True]))

for build in (models.resnet18, models.resnet50, models.alexnet):
    model = build(num_classes=10).cuda()
    output = model(torch.ones(2, 3, 64, 64).cuda())
    print(build.__name__, output.shape, f"requested={torch.cuda.memory_stats()['requested_bytes.all.current']}")
    del model, output
