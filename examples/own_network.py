"""Hidden layers of your own for the trainer: here, a residual block with layer normalisation.

sweeper train --train.network examples/own_network.py:Residual --out runs/residual
"""

from torch import Tensor, nn

WIDTH = 128


class Residual(nn.Module):
    """From [robot, feature] to [robot, width]. The trainer adds the actor's and the critic's last layers."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.first = nn.Linear(features, WIDTH)
        self.block = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH))

    def forward(self, observations: Tensor) -> Tensor:
        hidden: Tensor = self.first(observations)
        return nn.functional.relu(hidden + self.block(hidden))
