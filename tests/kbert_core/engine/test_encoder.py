import copy
import random

import pytest
import torch

from kbert_core.engine.devices import Device, available_devices, choose_device
from kbert_core.engine.dropout import POOL_SIZE, dropout
from kbert_core.engine.encoder import Encoder
from kbert_core.engine.optimiser import Optimiser
from kbert_core.engine.pretrained import load_pretrained
from kbert_core.vocab.tokenizer import Framed
from tests.tiny_models import make_tiny_model

LENGTHS = (3, 17, 16, 100, 33, 18, 128, 1)


def random_windows(model):
    chance = random.Random(0)
    second = int(getattr(model.config, "type_vocab_size", 0) > 1)
    return [
        Framed(chance.choices(range(5, 90), k=n), [0] * (n // 2) + [second] * (n - n // 2), 1)
        for n in LENGTHS
    ]


def stock_states(model, windows):
    """One window at a time, with no padding and none of our code."""
    states = []
    for window in windows:
        inputs = {"input_ids": torch.tensor([window.ids])}
        if any(window.type_ids):
            inputs["token_type_ids"] = torch.tensor([window.type_ids])
        states.append(model(**inputs).last_hidden_state[0])
    return torch.cat(states)


def sharpened(folder):
    """Fresh weights attend evenly, which would hide a wrong mask or scale."""
    model, _ = load_pretrained(folder)
    torch.manual_seed(0)
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.2 * torch.randn_like(weight)
    return model.eval()


@pytest.mark.parametrize("device", available_devices())
@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "modernbert"])
def test_outputs_and_gradients_equal_stock_transformers(tmp_path, family, device):
    stock = sharpened(make_tiny_model(tmp_path, family))
    encoder = Encoder(copy.deepcopy(stock)).eval()
    encoder.place(Device(device, "fp32"))
    assert (encoder.layout is None) == (family == "modernbert")
    windows = random_windows(stock)
    expected, ours = stock_states(stock, windows), encoder(windows).states.cpu()
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=1e-4)
    with torch.no_grad():
        torch.testing.assert_close(encoder(windows).states.cpu(), expected, atol=1e-4, rtol=1e-4)
    direction = torch.randn_like(expected)
    for states in (expected, ours):
        (states * direction).sum().backward()
    for (name, theirs), mine in zip(stock.named_parameters(), encoder.model.parameters(), strict=True):
        if "pooler" not in name:
            torch.testing.assert_close(mine.grad.cpu(), theirs.grad, atol=2e-3, rtol=1e-3, msg=name)


@pytest.mark.parametrize("device", available_devices())
def test_half_precision_stays_close_to_full(tiny_bert, device):
    stock = sharpened(tiny_bert)
    encoder = Encoder(copy.deepcopy(stock)).eval()
    encoder.place(Device("cpu", "bf16") if device == "cpu" else choose_device(device))
    windows = random_windows(stock)
    similarity = torch.cosine_similarity(encoder(windows).states.cpu(), stock_states(stock, windows))
    assert similarity.min() > 0.99


@pytest.mark.parametrize("size", [100_000, POOL_SIZE + 10])
def test_dropout_drops_its_share_and_keeps_the_mean(size):
    first, second = (dropout(torch.ones(size), 0.1) for _ in range(2))
    assert (first == 0).float().mean() == pytest.approx(0.1, abs=0.005)
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert not torch.equal(first, second)


def test_optimiser_equals_torch_adamw_with_clipping():
    torch.manual_seed(0)
    ours = torch.nn.Linear(8, 4)
    theirs = copy.deepcopy(ours)
    mine = Optimiser(dict.fromkeys(ours.parameters(), 0.01))
    groups = [{"params": [theirs.weight], "weight_decay": 0.01}, {"params": [theirs.bias], "weight_decay": 0}]
    stock = torch.optim.AdamW(groups, lr=0.01)
    for scale in (0.01, 10, 0.1, 100):
        inputs = scale * torch.randn(5, 8)
        for model in (ours, theirs):
            model(inputs).square().mean().backward()
        assert mine.step(1)
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1)
        stock.step()
        stock.zero_grad()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_a_gradient_that_is_not_finite_changes_nothing():
    weight = torch.nn.Parameter(torch.ones(3))
    weight.grad = torch.tensor([1, torch.inf, 1])
    assert not Optimiser({weight: 0.1}).step(1)
    assert weight.tolist() == [1, 1, 1]
