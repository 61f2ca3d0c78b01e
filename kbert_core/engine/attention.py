"""Self-attention within each window of an unpadded pack."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from kbert_core.engine.dropout import dropout
from kbert_core.engine.packing import Pack

# Few distinct shapes let the CPU library reuse the kernels that it compiles for each.
LENGTH_STEP = 16
# A group's attention weights should fit the CPU's cache.
GROUP_CELLS = 1 << 16


@dataclass(frozen=True)
class _Group:
    windows: int
    length: int
    mask: Tensor  # (windows, 1, 1, length), added to the scores


class Attention:
    """Built once for a pack and used by every layer. Windows of about one length are computed together."""

    def __init__(self, pack: Pack, *, rows: int, heads: int, dtype: torch.dtype) -> None:
        device = pack.ids.device
        self.heads = heads
        self.groups: list[_Group] = []
        slots = []
        for length, members in _group(pack.lengths, on_cpu=device.type == "cpu"):
            columns = torch.arange(length)
            real = columns < torch.tensor([pack.lengths[n] for n in members])[:, None]
            tokens = torch.tensor([pack.starts[n] for n in members])[:, None] + columns
            # (windows, heads, length): a row of the (token, head) table for each slot, or -1 for padding
            by_head = tokens[:, None] * heads + torch.arange(heads)[:, None]
            slots.append(by_head.masked_fill(~real[:, None], -1).flatten())
            mask = torch.zeros(real.shape, dtype=dtype).masked_fill(~real, torch.finfo(dtype).min)
            self.groups.append(_Group(len(members), length, mask[:, None, None].to(device)))
        sources = torch.cat(slots)
        places = torch.full((rows * heads + 1,), -1).index_put((sources,), torch.arange(len(sources)))[:-1]
        self.spread, self.collect = _Route(sources, device), _Route(places, device)

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, rate: float) -> Tensor:
        """Each is (rows, width), as is the result."""
        size = query.shape[1] // self.heads
        counts = [group.windows * self.heads * group.length for group in self.groups]
        parts = [
            _move(part.view(-1, size), self.spread, self.collect).split(counts)
            for part in (query, key, value)
        ]
        mixed = []
        for group, *flat in zip(self.groups, *parts, strict=True):
            queries, keys, values = (
                part.view(group.windows, self.heads, group.length, size) for part in flat
            )
            mixed.append(_attend(queries, keys, values, group.mask, rate))
        joined = torch.cat([part.reshape(-1, size) for part in mixed])
        return _move(joined, self.collect, self.spread).view(query.shape)


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, rate: float) -> Tensor:
    if query.device.type != "cpu" or not torch.is_grad_enabled():
        return F.scaled_dot_product_attention(query, key, value, mask, dropout_p=rate)
    # With dropout, the fused CPU kernel gives way to a slow one in fp32.
    scores = (query * query.shape[-1] ** -0.5 @ key.mT).add_(mask)
    return dropout(scores.softmax(-1), rate) @ value


def _group(lengths: list[int], *, on_cpu: bool) -> list[tuple[int, list[int]]]:
    """Pairs of a padded length and the windows that take it. A GPU prefers few, large groups."""
    groups: list[tuple[int, list[int]]] = []
    for n in sorted(range(len(lengths)), key=lambda n: -lengths[n]):
        padded = -(-lengths[n] // LENGTH_STEP) * LENGTH_STEP
        length, members = groups[-1] if groups else (0, [])
        fits = (
            padded == length and len(members) * length**2 < GROUP_CELLS if on_cpu else 2 * padded > length > 0
        )
        if fits:
            members.append(n)
        else:
            groups.append((padded, [n]))
    return groups


class _Route:
    """For each row of a result, the row that it copies. -1 gives zeros."""

    def __init__(self, sources: Tensor, device: torch.device) -> None:
        self.sources = sources.clamp(min=0).to(device)
        self.empty = (sources < 0).nonzero()[:, 0].to(device)

    def __call__(self, rows: Tensor) -> Tensor:
        return rows.contiguous().index_select(0, self.sources).index_fill_(0, self.empty, 0)


class _Move(torch.autograd.Function):
    """No row is copied twice, so the gradient is a copy too. Autograd's own would be a slow scatter-add."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, route: _Route, back: _Route) -> Tensor:
        ctx.back = back
        return route(rows)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return ctx.back(gradients[0]), None, None


def _move(rows: Tensor, route: _Route, back: _Route) -> Tensor:
    moved: Tensor = _Move.apply(rows, route, back)
    return moved
