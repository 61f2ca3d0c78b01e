"""Temperature scaling. A classifier that has learned its reports by heart is sure even when it is wrong."""

import torch
import torch.nn.functional as F
from torch import Tensor

# Never under 1: a small dev set with no mistakes is no reason to be surer.
TEMPERATURES = [1.1**step for step in range(40)]


def best_temperature(logits: Tensor, targets: Tensor) -> float:
    """What to divide (reports, classes) logits by, so that the right classes are likeliest."""
    losses = torch.stack([F.cross_entropy(logits / temperature, targets) for temperature in TEMPERATURES])
    return round(TEMPERATURES[int(losses.argmin())], 2)
