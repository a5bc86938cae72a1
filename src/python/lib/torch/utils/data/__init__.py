"""Datasets, samplers and the DataLoader."""

from torch._support import lazy

_TABLE = {
    "dataset": "Dataset IterableDataset TensorDataset Subset ConcatDataset ChainDataset random_split",
    "sampler": "Sampler SequentialSampler RandomSampler SubsetRandomSampler WeightedRandomSampler BatchSampler",
    "dataloader": "DataLoader get_worker_info",
    "collate": "default_collate default_convert",
    "distributed": "DistributedSampler",
}
__all__ = " ".join(_TABLE.values()).split()
__getattr__ = lazy(globals(), _TABLE)
