"""The number type in which the network computes."""

import torch

from sweeper_rl.config.learning import Train
from sweeper_rl.errors import UserError


def working_dtype(train: Train) -> torch.dtype:
    """bfloat16 where the processor multiplies it natively; elsewhere it is far slower than float32."""
    if train.device == "cuda" and not torch.cuda.is_available():
        raise UserError("torch finds no CUDA device; install a CUDA build of torch, or use the device cpu")
    if train.precision != "auto":
        return torch.bfloat16 if train.precision == "bfloat16" else torch.float32
    if train.network:  # the user's layers may not be written for it
        return torch.float32
    if train.device == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported() else torch.float32
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def autocast(device: str, dtype: torch.dtype) -> torch.autocast:
    return torch.autocast(device, torch.bfloat16, enabled=dtype == torch.bfloat16)
