"""Dropout that a CPU can afford."""

import math
from functools import lru_cache

import torch
from torch import Tensor

POOL_SIZE = 1 << 22


def dropout(values: Tensor, rate: float) -> Tensor:
    """On a CPU, drawing a mask costs more than the layer does, so each is a random slice of a fixed pool."""
    if not rate:
        return values
    if values.device.type != "cpu" or values.numel() > POOL_SIZE:
        return (
            torch.nn.functional.dropout(values, rate)
            if values.device.type != "cpu"
            else _in_halves(values, rate)
        )
    start = int(torch.randint(POOL_SIZE, ()))
    return values * _pool(rate, values.dtype)[start : start + math.prod(values.shape)].view(values.shape)


def _in_halves(values: Tensor, rate: float) -> Tensor:
    return torch.cat([dropout(half, rate) for half in values.flatten().chunk(2)]).view(values.shape)


@lru_cache(maxsize=4)
def _pool(rate: float, dtype: torch.dtype) -> Tensor:
    # Its own generator, so that a resumed run has the same pool.
    draws = torch.rand(2 * POOL_SIZE, generator=torch.Generator().manual_seed(0))
    return ((draws >= rate) / (1 - rate)).to(dtype)
