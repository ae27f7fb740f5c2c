"""One step of training, the same for `ns-train` and for the benchmark."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor

from segnerf_ns.data.batch import Batch
from segnerf_ns.data.footage import Footage
from segnerf_ns.fields.muon import Muon


@dataclass
class TrainingConfig:
    optimizer: Literal["muon", "adam"] = "muon"
    lr: float = 2e-3
    """The learning rate at its peak."""
    weight_decay: float = 0.05
    epsilon: float = 1e-8
    """Adam's. Grids need a far smaller one, since each entry's gradients are tiny."""
    warm_up: float = 0.02
    """The share of the run over which the learning rate rises."""
    cool_down: float = 0.7
    """The share of the run over which it falls to zero."""
    rays_per_pass: int | None = None
    """Accumulate gradients over passes of this many rays an object, to save memory."""

    def make_optimizer(self, parameters: Iterable[Tensor]) -> torch.optim.Optimizer:
        if self.optimizer == "muon":
            return Muon(parameters, lr=self.lr, weight_decay=self.weight_decay)
        return torch.optim.AdamW(parameters, lr=self.lr, weight_decay=self.weight_decay, eps=self.epsilon, fused=True)

    def rate_at(self, progress: float) -> float:
        rising = (progress + 1e-4) / self.warm_up if self.warm_up else 1.0
        falling = (1 - progress) / self.cool_down if self.cool_down else 1.0
        return self.lr * max(0.0, min(rising, falling, 1.0))


def train_step(
    losses_of: Callable[[Any], dict[str, Tensor]],
    optimizer: torch.optim.Optimizer,
    batch: Batch | Footage,
    config: TrainingConfig,
    progress: float,
) -> dict[str, Tensor]:
    """Update the weights at a share `progress` of the run, and return the losses."""
    for group in optimizer.param_groups:
        group["lr"] = config.rate_at(progress)
    optimizer.zero_grad()
    passes = batch.split_rays(config.rays_per_pass) if config.rays_per_pass and isinstance(batch, Batch) else [batch]
    total = torch.zeros(())
    for part in passes:
        losses = losses_of(part)
        shares = torch.stack(list(losses.values())) / len(passes)
        shares.sum().backward()
        total = total + shares.detach()
    optimizer.step()
    return dict(zip(losses, total, strict=True))
