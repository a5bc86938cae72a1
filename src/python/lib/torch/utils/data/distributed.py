"""The sampler for training in several processes, which is not modelled."""

from torch import distributed

DistributedSampler = distributed.DistributedSampler
