"""Where to compute, and in what precision."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

import torch

from annotations.errors import UserError

_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}


@dataclass(frozen=True)
class Device:
    name: str
    precision: str

    @property
    def kind(self) -> str:
        return self.name.partition(":")[0]

    def autocast(self) -> AbstractContextManager[object]:
        return torch.autocast(self.kind, _DTYPES[self.precision], enabled=self.precision != "fp32")

    def describe(self) -> str:
        if self.kind == "cuda":
            return f"GPU ({torch.cuda.get_device_name(self.name)}), {self.precision}"
        return f"{'Apple GPU (MPS)' if self.kind == 'mps' else 'CPU'}, {self.precision}"


def available_devices() -> list[str]:
    """Fastest first."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0)]
    return [*gpus, *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]


def choose_device(name: str = "auto", precision: str = "auto") -> Device:
    present = available_devices()
    name = {"auto": present[0], "cuda": "cuda:0"}.get(name, name)
    if name not in present:
        raise UserError(f"This machine has no device {name!r}. It has: {', '.join(present)}.")
    return Device(name, _fastest_precision(name) if precision == "auto" else precision)


def is_out_of_memory(error: BaseException) -> bool:
    # Only CUDA has a class for it. The CPU and MPS allocators raise a plain RuntimeError.
    phrases = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(p in str(error) for p in phrases)


def _fastest_precision(name: str) -> str:
    if name.startswith("cuda"):
        return "bf16" if torch.cuda.get_device_capability(name)[0] >= 8 else "fp16"
    # Without instructions of its own, bf16 is emulated and slower than fp32.
    features = torch.cpu.get_capabilities()
    return "bf16" if name == "cpu" and (features.get("avx512_bf16") or features.get("amx_bf16")) else "fp32"
