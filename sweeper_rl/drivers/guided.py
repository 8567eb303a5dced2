"""The network guiding a search: it proposes the actions to try in the twin, and values the floor that they leave.

The search is a beam. At each depth it keeps the few sequences with the best reward so far plus value to come, and
extends them by the actions that the network likes. The robot drives the best one's first action, and searches again.
"""

from typing import NamedTuple

import numpy as np

from sweeper_rl.core.types import Floats, Ints, Record
from sweeper_rl.drivers.lookahead import Lookahead
from sweeper_rl.drivers.neatness import neatness
from sweeper_rl.drivers.policy_file import Network
from sweeper_rl.drivers.protocol import Situation

LOGIT_WORTH = 0.02  # in reward: what the search expects to lose by an action that is e times less likely
SAME_STATE = 0.04  # m within which two sequences end alike
CROWDED = 0.04  # in reward: a sequence ranks this much lower for each better one that ends alike
LAST_PLAN = 0  # the copy that follows what remains of the last plan, so that a search never finds less


class Extensions(NamedTuple):
    """For each copy: the copy whose sequence it carries on, and the action by which it does."""

    parents: Ints
    choices: Ints


class GuidedDriver:
    wants_recovery = True

    def __init__(self, network: Network) -> None:
        """The network must have a menu, and a critic whose reward weights it knows."""
        assert network.menu is not None
        assert network.trained_with.reward
        self.network = network
        self._menu = network.menu
        self._reward = network.trained_with.reward

    def begin(self, situation: Situation) -> None:
        self._random = situation.random
        self._settings = situation.task.config.guided
        reward = self._reward.model_copy(update={"edge": neatness(situation.task) * self._reward.edge})
        self._lookahead = Lookahead(situation, self._settings.width, self._settings.depth, reward)
        self.forget_plan()

    def forget_plan(self) -> None:
        self._plan: Ints = np.zeros(0, np.int64)  # rows of the menu

    def act(self, frame: Record) -> Floats:
        self._lookahead.start(frame)
        self._plan = self._search(self._plan[1:])
        return np.asarray(self._menu[self._plan[0]])

    def _search(self, last_plan: Ints) -> Ints:
        lookahead, settings = self._lookahead, self._settings
        returns = np.zeros(settings.width)
        plans = np.zeros((settings.width, settings.depth), np.int64)
        discount = 1.0
        for depth in range(settings.depth):
            logits, values = self._judge()
            scores = returns + discount * values
            if depth:
                scores -= CROWDED * _better_and_alike(scores, lookahead.states())
            else:
                scores[1:] = -np.inf  # all copies are the same so far
            planned = last_plan[depth] if depth < len(last_plan) else logits[LAST_PLAN].argmax()
            parents, choices = self._extend(scores, logits, planned)

            lookahead.branch(parents)
            plans = plans[parents]
            plans[:, depth] = choices
            returns = returns[parents] + discount * lookahead.step(self._menu[choices])
            discount *= self.network.trained_with.discount
        _, values = self._judge()
        return np.asarray(plans[(returns + discount * values).argmax()])

    def _judge(self) -> tuple[Floats, Floats]:
        """[copy, action] logits, and [copy] values. Nothing follows a finished job."""
        logits, values = self.network.outputs_and_values(self._lookahead.observations)
        return logits, self._settings.value_weight * values * self._lookahead.active

    def _extend(self, scores: Floats, logits: Floats, planned: int) -> Extensions:
        """Noise makes each search try other actions, and the last plan keeps the best of them."""
        liking = logits - logits.max(axis=1, keepdims=True) + self._random.gumbel(size=logits.shape)
        promise = scores[:, None] + LOGIT_WORTH * liking
        promise[LAST_PLAN, planned] = np.inf
        best = np.argsort(-promise, axis=None)[: len(scores)]
        return _in_place(*np.divmod(best, logits.shape[1]))


def _better_and_alike(scores: Floats, states: Floats) -> Ints:
    """For each sequence, how many there are. Without this, the beam fills with near copies of one."""
    alike = np.abs(states[:, None] - states).max(axis=-1) < SAME_STATE
    return np.asarray((alike & (scores > scores[:, None])).sum(axis=1))


def _in_place(parents: Ints, choices: Ints) -> Extensions:
    """Reordered so that each parent's first extension stays in its own copy, which then needs no copying."""
    placed = Extensions(np.full(len(parents), -1), np.empty_like(choices))
    others = []
    for parent, choice in zip(parents.tolist(), choices.tolist(), strict=True):
        if placed.parents[parent] < 0:
            placed.parents[parent], placed.choices[parent] = parent, choice
        else:
            others.append((parent, choice))
    for copy, (parent, choice) in zip(np.flatnonzero(placed.parents < 0), others, strict=True):
        placed.parents[copy], placed.choices[copy] = parent, choice
    return placed
