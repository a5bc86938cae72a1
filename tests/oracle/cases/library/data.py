import torch
from torch.utils import data
from torch.utils.data import DataLoader, TensorDataset


def report(tag):
    print(tag, f"requested={torch.cuda.memory_stats()['requested_bytes.all.current']}")


class Noisy(data.Dataset):
    def __len__(self):
        return 5

    def __getitem__(self, i):
        return {"x": torch.randint(0, 100, (1,)), "pair": (i, i / 2), "name": f"n{i}"}


class Stream(data.IterableDataset):
    def __iter__(self):
        worker = data.get_worker_info()
        return iter(range(5) if worker is None else range(worker.id, 5, worker.num_workers))


def show(name, dataset, **options):
    loader = DataLoader(dataset, **options)
    batches = [batch for _ in range(2) for batch in loader]
    print(name, [b[0].tolist() if isinstance(b, list) else b for b in batches], torch.randint(0, 1000, ()).item())


torch.manual_seed(0)
numbers = TensorDataset(torch.arange(7))
show("plain", numbers, batch_size=3)
show("shuffled", numbers, batch_size=3, shuffle=True, drop_last=True)
show("generator", numbers, batch_size=4, shuffle=True, generator=torch.Generator().manual_seed(1))
show("replacement", numbers, batch_size=4, sampler=data.RandomSampler(numbers, True, 6))
show("subset", numbers, batch_size=2, sampler=data.SubsetRandomSampler([1, 3, 5]))
show("weighted", numbers, batch_size=4, sampler=data.WeightedRandomSampler([1, 0, 0, 5, 1, 1, 2], 8))
first, second = data.random_split(numbers, [0.6, 0.4])
show("split", first, batch_size=8)
show("joined", second + first, batch_size=8)
show("dicts", Noisy(), batch_size=5)
show("workers", Noisy(), batch_size=2, shuffle=True, num_workers=2, collate_fn=lambda b: tuple(s["x"] for s in b))
show("stream", Stream(), batch_size=2)
show("sharded", Stream(), batch_size=2, num_workers=2)

batches = iter(DataLoader(TensorDataset(torch.randn(64, 32).cuda()), batch_size=16, shuffle=True))
batch = next(batches)
report("batch_on_device")
del batch
report("batch_dropped")
