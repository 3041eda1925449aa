"""Modules that take the place of PyTorch's and of hl-gauss-pytorch's."""

from ._cross_entropy import CrossEntropyLoss
from ._dropout import Dropout
from ._hl_gauss import HLGaussLoss

__all__ = ["CrossEntropyLoss", "Dropout", "HLGaussLoss"]
