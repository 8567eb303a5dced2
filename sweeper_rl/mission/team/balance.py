"""Splits the work so that all robots finish together, each in one compact part of the floor.

This is k-medoids by driving distance, with a price on each part that evens out the times (a power diagram).
"""

import numpy as np

from sweeper_rl.core.types import Floats, Ints

NOBODY = -1
FIRST_ROUNDS, LATER_ROUNDS = 10, 3
PRICE_SWEEPS = 8
WORTH_A_TRIP = 0.3  # of the most work that any patch of a part has


def split_work(metres: Floats, seconds: Floats, robots_at: Ints, before: Ints, speed: float) -> Ints:
    """The robot for each patch, given [patch, patch] distances, the work in each patch and each robot's patch.

    `before` is each patch's robot so far, or NOBODY. Parts stay where they were, as far as the balance allows.
    """
    from scipy.optimize import linear_sum_assignment  # a robot that works alone is spared its memory

    seconds = seconds + 1e-6
    is_settled = set(np.unique(before).tolist()) == set(range(len(robots_at)))
    middles = _first_middles(metres, seconds, before, len(robots_at))
    prices, travel = np.zeros(len(robots_at)), np.zeros(len(robots_at))
    for _ in range(LATER_ROUNDS if is_settled else FIRST_ROUNDS):
        if not is_settled:
            _, order = linear_sum_assignment(metres[np.ix_(robots_at, middles)] ** 2)
            middles, prices = middles[order], prices[order]
        owners = _even_out(metres[middles].astype(float) ** 2, prices, seconds, _loads(seconds.sum(), travel))
        for robot, patch in enumerate(robots_at):
            if len(part := np.flatnonzero(owners == robot)):
                middles[robot] = _middle(metres, seconds, part)
                worthwhile = part[seconds[part] >= WORTH_A_TRIP * seconds[part].max()]
                travel[robot] = metres[patch, worthwhile].min() / speed
    return owners


def _middle(metres: Floats, seconds: Floats, part: Ints) -> int:
    return int(part[(metres[np.ix_(part, part)] ** 2 @ seconds[part]).argmin()])


def _first_middles(metres: Floats, seconds: Floats, before: Ints, robots: int) -> Ints:
    """A robot that had no part gets the work that is furthest from the others' parts."""
    middles = np.full(robots, NOBODY)
    for robot in np.unique(before[before != NOBODY]):
        middles[robot] = _middle(metres, seconds, np.flatnonzero(before == robot))
    for robot in np.flatnonzero(middles == NOBODY):
        taken = middles[middles != NOBODY] if middles.max() != NOBODY else [seconds.argmax()]
        middles[robot] = (metres[taken].min(axis=0) ** 2 * seconds).argmax()
    return middles


def _loads(work: float, travel: Floats) -> Floats:
    """The seconds of work for each robot, with which all end together. One that is too far off gets none."""
    arrivals = np.sort(travel)
    end = ((work + arrivals.cumsum()) / np.arange(1, len(travel) + 1)).min()
    return np.asarray(np.maximum(end - travel, 0))


def _even_out(costs: Floats, prices: Floats, seconds: Floats, loads: Floats) -> Ints:
    """Each patch goes to the robot with the least cost plus price. Each price in turn is set to win just its load."""
    for _ in range(PRICE_SWEEPS):
        for robot, load in enumerate(loads):
            rivals = np.delete(costs + prices[:, None], robot, axis=0).min(axis=0)
            leads = rivals - costs[robot]
            order = np.argsort(-leads)
            won = np.searchsorted(seconds[order].cumsum() - seconds[order] / 2, load)
            leads = np.concatenate([[leads.max() + 1], leads[order], [leads.min() - 1]])
            prices[robot] = (leads[won] + leads[won + 1]) / 2
    return np.asarray((costs + prices[:, None]).argmin(axis=0))
