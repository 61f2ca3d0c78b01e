"""Heads that turn a report's states into class scores."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

DENSE_WIDTH = 256
# The starting lengths of a class's two vectors, for states whose entries are about 1.
QUERY_LENGTH = 0.7
OUTPUT_LENGTH = 0.25


class LabelAttention(nn.Module):
    """PLM-ICD's head: each class attends over all of the report's tokens, and scores what it finds."""

    centre: Tensor

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.queries = nn.Parameter(torch.zeros(classes, width))
        self.outputs = nn.Parameter(torch.zeros(classes, width))
        self.bias = nn.Parameter(torch.zeros(classes))
        self.register_buffer("centre", torch.zeros(width))

    @torch.no_grad()
    def start_from(self, directions: Tensor, centre: Tensor, shares: Tensor) -> None:
        """Look for each class in its direction from the mean state, and expect it as often as it occurs."""
        unit = F.normalize(directions, dim=-1)
        self.queries.copy_(QUERY_LENGTH * unit)
        self.outputs.copy_(OUTPUT_LENGTH * unit)
        self.bias.copy_(shares.logit() - 1)
        self.centre.copy_(centre)

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """(tokens, width) -> logits (classes,) and attention (tokens, classes)."""
        states = F.layer_norm(states - self.centre, states.shape[-1:])
        attention = (states @ self.queries.T).softmax(0)
        return (attention * (states @ self.outputs.T)).sum(0) + self.bias, attention


def summary_head(method: str, width: int, classes: int) -> nn.Module:
    """A head on [CLS]. On a frozen encoder the linear one is logistic regression."""
    if method == "frozen-dense":
        return nn.Sequential(nn.Linear(width, DENSE_WIDTH), nn.ReLU(), nn.Linear(DENSE_WIDTH, classes))
    return nn.Linear(width, classes)
