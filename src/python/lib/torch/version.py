"""The build of PyTorch that is modelled."""

__version__ = "2.11.0+cu130"
cuda = "13.0"
hip = None
