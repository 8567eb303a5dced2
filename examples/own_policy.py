"""A policy written by hand: follow the route to unswept floor, and turn on the spot where it bends sharply.

sweeper eval --policy examples/own_policy.py:follow_route --out runs/mine
"""

import numpy as np

import sweeper_rl

PARTS = sweeper_rl.observation_parts()


def follow_route(observations: np.ndarray) -> np.ndarray:
    """From [robot, feature] to [robot, (speed, turn)], each from -1 to 1. A speed of -1 is standing."""
    ahead, left = observations[:, PARTS["route_near_direction"]].T
    bearing = np.arctan2(left, ahead)
    speed = np.where(np.abs(bearing) < 0.6, 1.0, -1.0)
    turn = np.clip(2 * bearing, -1, 1)
    return np.column_stack([speed, turn])
