import numpy as np
import torch
from PIL import Image
from torchvision import transforms as T
from torchvision.transforms import v2
from torchvision.utils import make_grid

pixels = (np.arange(20 * 30 * 3).reshape(20, 30, 3) * 7 % 256).astype(np.uint8)
picture = Image.fromarray(pixels)
tensor = T.ToTensor()(picture)
print(picture.size, picture.mode, np.array(picture.convert("L")).shape, (np.array(picture) == pixels).all())


def summary(x):
    x = x if isinstance(x, torch.Tensor) else T.PILToTensor()(x)
    ramp = torch.arange(x.numel()).reshape(x.shape) % 13
    return f"{tuple(x.shape)} {x.dtype} {(x.double() * ramp).sum().item():.2f}"


exact = [T.CenterCrop(9), T.CenterCrop((25, 33)), T.Pad((1, 2), fill=1), T.Pad(2, padding_mode="reflect")]
exact += [T.RandomHorizontalFlip(p=1), T.RandomVerticalFlip(1), T.Grayscale(3), T.Lambda(lambda x: x)]
for transform in exact:
    print(type(transform).__name__, summary(transform(picture)), summary(transform(tensor)))

shaped = [T.Resize(10), T.Resize((7, 9)), T.Resize(16, max_size=18), T.RandomCrop(22, padding=4), T.RandomResizedCrop(12)]
shaped += [T.RandomCrop(24, pad_if_needed=True), T.ColorJitter(0.4), T.RandomRotation(10), T.RandomGrayscale(1)]
for transform in shaped:
    print(type(transform).__name__, transform(picture).size, tuple(transform(tensor).shape))

print(summary(T.Compose([T.ToTensor(), T.Normalize([0.5, 0.4, 0.3], [0.2, 0.3, 0.4])])(pixels)))
print(summary(v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.5], [2])])(picture)))
print(summary(T.ToPILImage()(tensor)), summary(T.Resize(40)(tensor)))
print(summary(make_grid(torch.stack([tensor[:1] * i for i in range(5)]), nrow=3, normalize=True, pad_value=1)))
print(summary(make_grid([tensor, tensor], padding=0)), summary(make_grid(tensor[0])))

for wrong in (lambda: T.Normalize([0.5], [1])(picture), lambda: T.ToTensor()(tensor), lambda: T.RandomCrop(50)(tensor)):
    try:
        wrong()
    except (TypeError, ValueError) as error:
        print(type(error).__name__)
