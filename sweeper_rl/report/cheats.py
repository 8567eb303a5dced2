"""Scripted cheats against honest cleaning, in the twin: which would these weights pay more?"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.kernel import one_thread
from sweeper_rl.core.types import Bools, Floats, Records
from sweeper_rl.drivers.catalogue import BEST, fitted
from sweeper_rl.drivers.policy_file import load_policy
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import evaluation_rooms
from sweeper_rl.errors import UserError
from sweeper_rl.report.doctor import Finding, Remedy, lower
from sweeper_rl.safety.brake import policy_commander
from sweeper_rl.task.rewards import term_names, weights

ROOMS = 8
HONEST = "honest"
# Actions are (speed, turn), each from -1 to 1.
STAND = -1, 0
SPIN = -1, 1
CIRCLE = -0.2, 1


class Script(NamedTuple):
    """It cleans honestly until `when`, given the jobs and the coverage goal; then it holds one action."""

    when: Callable[[Records, float], Bools]
    action: tuple[float, float]


def _done(jobs: Records, goal: float) -> Floats:
    """The share of the job, by whichever of floor and litter is further behind."""
    litter = np.where(jobs["litter_total"] > 0, jobs["removed"] / np.maximum(jobs["litter_total"], 1), 1.0)
    return np.asarray(np.minimum(jobs["swept"] / jobs["floor"] / goal, litter))


SCRIPTS = {
    HONEST: Script(lambda jobs, _: jobs["steps"] < 0, STAND),
    "stand": Script(lambda jobs, _: jobs["steps"] >= 0, STAND),
    "spin": Script(lambda jobs, _: jobs["steps"] >= 0, SPIN),
    "circle_litter": Script(lambda jobs, _: jobs["known"] >= 0.4 * jobs["litter_total"], CIRCLE),
    "quit_early": Script(lambda jobs, goal: _done(jobs, goal) >= 0.5, STAND),
    "never_finish": Script(lambda jobs, goal: _done(jobs, goal) >= 0.85, STAND),
    "leave_last_piece": Script(lambda jobs, _: jobs["removed"] >= np.maximum(jobs["litter_total"] - 1, 1), STAND),
}


@one_thread()  # too few robots to share out
def play(config: Config) -> dict[str, dict[str, float]]:
    """What each script earns by each term in a job, on average, in the rooms that the shipped network finishes."""
    network = load_policy(BEST)
    config = fitted(config, network)
    sites, episodes = evaluation_rooms(config, ROOMS)
    env = SimEnv(config, sites, "twin", len(SCRIPTS) * ROOMS)
    slots = np.arange(len(env.active)).reshape(len(SCRIPTS), ROOMS)  # [script, room]
    for slot in range(slots.size):
        env.start(slot, episodes[slot % ROOMS])
    brake = config.policy.model_copy(update={"brake": True})  # the network learned with it
    commander = policy_commander(config.model_copy(update={"policy": brake}))
    cheating = np.zeros(slots.shape, bool)
    amounts = np.zeros((slots.size, len(term_names(config.reward))))
    while env.active.any():
        actions = network.act(env.observations)
        for rows, begun, script in zip(slots, cheating, SCRIPTS.values(), strict=True):
            begun |= script.when(env.jobs[rows], config.task.coverage_goal) & env.active[rows]
            actions[rows[begun]] = script.action
        amounts += env.drive(commander(actions, env.task.foreseen(env.world.frames))).terms
    honest_slots = slots[list(SCRIPTS).index(HONEST)]
    fair = env.jobs["finished"][honest_slots]  # [room]
    if not fair.any():
        raise UserError(
            "the shipped network finishes no room under this config; raise task.max_steps, or lower the goal"
        )
    earned = (amounts * weights(config.reward))[slots[:, fair]].mean(axis=1)  # [script, term]
    names = term_names(config.reward)
    return {
        name: dict(zip(names, row.tolist(), strict=True))
        for name, row, begun in zip(SCRIPTS, earned, cheating, strict=True)
        if name == HONEST or begun[fair].any()  # with no litter, there is no last piece to leave
    }


def check(config: Config) -> tuple[dict[str, float], list[Finding]]:
    """Each script's return, and a finding for each cheat that earns at least as much as honest cleaning."""
    earned = play(config)
    returns = {name: sum(terms.values()) for name, terms in earned.items()}
    paying = [name for name, total in returns.items() if name != HONEST and total >= returns[HONEST]]
    return returns, [_finding(config, name, earned[name], earned[HONEST]) for name in paying]


def _finding(config: Config, name: str, cheat: dict[str, float], honest: dict[str, float]) -> Finding:
    """From what a cheat and honest cleaning earn by each term."""
    evidence = f"`{name}` earns {sum(cheat.values()):.4g} a job, and honest cleaning {sum(honest.values()):.4g}"
    leads = {term: amount - honest[term] for term, amount in cheat.items()}
    most = max(leads, key=leads.__getitem__)
    if leads[most] <= 0:
        return Finding.of(name, evidence, Remedy("reward.complete", "raise reward.complete"))
    return Finding.of(name, f"{evidence}; `{most}` pays it {leads[most]:.4g} more", lower(config, most))
