"""The clipped policy update."""

from typing import NamedTuple

import torch
from torch import Tensor

from sweeper_rl.config.learning import Train
from sweeper_rl.errors import UserError
from sweeper_rl.learn.network import ActorCritic
from sweeper_rl.learn.optimizer import Optimizer


class Batch(NamedTuple):
    """One row per decision."""

    observations: Tensor
    choices: Tensor
    log_probs: Tensor
    advantages: Tensor
    targets: Tensor  # for the critic, in its own units


def working_dtype(train: Train) -> torch.dtype:
    """bfloat16 where the processor multiplies it natively; elsewhere it is far slower than float32."""
    if train.device == "cuda" and not torch.cuda.is_available():
        raise UserError("torch finds no CUDA device; install a CUDA build of torch, or use the device cpu")
    if train.precision != "auto":
        return torch.bfloat16 if train.precision == "bfloat16" else torch.float32
    if train.device == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported() else torch.float32
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def autocast(device: str, dtype: torch.dtype) -> torch.autocast:
    return torch.autocast(device, torch.bfloat16, enabled=dtype == torch.bfloat16)


def clipped_update(
    model: ActorCritic, optimizer: Optimizer, batch: Batch, train: Train, share_left: float, generator: torch.Generator
) -> dict[str, float]:
    """Take `train.epochs` passes over the batch. Returns figures averaged over the gradient steps."""
    fade = share_left if train.anneal else 1.0
    figures, parameters = [], list(model.parameters())  # walking the modules takes as long as a small step
    for _ in range(train.epochs):
        order = torch.randperm(len(batch.advantages), generator=generator).to(batch.advantages.device)
        for rows in order.tensor_split(max(len(order) // train.minibatch, 1)):
            part = Batch(*(column.index_select(0, rows) for column in batch))
            with autocast(train.device, part.observations.dtype):
                outputs, values = model(part.observations)
            log_probs, entropy = model.likelihood(outputs, part.choices)
            log_ratio = log_probs - part.log_probs
            ratio = log_ratio.exp()
            clipped = ratio.clamp(1 - train.clip, 1 + train.clip)
            gain = torch.minimum(ratio * part.advantages, clipped * part.advantages).mean()
            value_loss = torch.nn.functional.mse_loss(values, part.targets)
            for parameter in parameters:
                parameter.grad = None
            (train.value_weight * value_loss - gain - fade * train.entropy * entropy).backward()
            torch.nn.utils.clip_grad_norm_(parameters, train.max_grad_norm, foreach=True)
            optimizer.step(fade * train.learning_rate)
            with torch.no_grad():
                kl, clip_share = (ratio - 1 - log_ratio).mean(), (clipped != ratio).float().mean()
                figures.append(torch.stack([entropy, value_loss, kl, clip_share]))
    means = torch.stack(figures).mean(0).tolist()
    named = dict(zip(("entropy", "value_loss", "kl", "clip_share"), means, strict=True))
    return named | {"learning_rate": fade * train.learning_rate}
