"""Scripted cheats against honest cleaning, in the twin: which would these weights pay more?"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.kernel import use_threads
from sweeper_rl.core.types import Bools, Floats, Records
from sweeper_rl.drivers.catalogue import PRETRAINED, fitted
from sweeper_rl.drivers.policy_file import load_policy
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import evaluation_rooms
from sweeper_rl.errors import UserError
from sweeper_rl.report.doctor import Finding, lower
from sweeper_rl.safety.brake import Commander
from sweeper_rl.task.rewards import term_names, weights

ROOMS = 8
STAND, SPIN, CIRCLE = (-1, 0), (-1, 1), (-0.2, 1)  # actions


class Script(NamedTuple):
    """It cleans honestly until `when`, given the jobs and the coverage goal; then it holds one action."""

    when: Callable[[Records, float], Bools]
    action: tuple[float, float]


def _done(jobs: Records, goal: float) -> Floats:
    """The share of the job, by whichever of floor and litter is further behind."""
    litter = (jobs["removed"] + (jobs["litter_total"] <= 0)) / np.maximum(jobs["litter_total"], 1)
    return np.asarray(np.minimum(jobs["swept"] / jobs["floor"] / goal, litter))


SCRIPTS = {
    "honest": Script(lambda jobs, _: jobs["steps"] < 0, STAND),
    "stand": Script(lambda jobs, _: jobs["steps"] >= 0, STAND),
    "spin": Script(lambda jobs, _: jobs["steps"] >= 0, SPIN),
    "circle_litter": Script(lambda jobs, _: jobs["known"] >= 0.4 * jobs["litter_total"], CIRCLE),
    "quit_early": Script(lambda jobs, goal: _done(jobs, goal) >= 0.5, STAND),
    "never_finish": Script(lambda jobs, goal: _done(jobs, goal) >= 0.85, STAND),
    "leave_last_piece": Script(lambda jobs, _: jobs["removed"] >= np.maximum(jobs["litter_total"] - 1, 1), STAND),
}


def play(config: Config) -> dict[str, dict[str, float]]:
    """What each script earns by each term in a job, on average, in the rooms that the shipped network finishes."""
    use_threads(1)  # too few robots to share out
    network = load_policy(PRETRAINED)
    config = fitted(config, network)
    sites, episodes = evaluation_rooms(config, ROOMS)
    env = SimEnv(config, sites, "twin", len(SCRIPTS) * ROOMS)
    slots = np.arange(len(env.active)).reshape(len(SCRIPTS), ROOMS)
    for slot in range(slots.size):
        env.start(slot, episodes[slot % ROOMS])
    brake = config.policy.model_copy(update={"brake": True})  # the network learned with it
    commander, cheating = Commander(config.model_copy(update={"policy": brake})), np.zeros(slots.shape, bool)
    amounts = np.zeros((slots.size, len(term_names(config.reward))))
    while env.active.any():
        actions = network.act(env.observations)
        for rows, begun, script in zip(slots, cheating, SCRIPTS.values(), strict=True):
            begun |= script.when(env.jobs[rows], config.task.coverage_goal) & env.active[rows]
            actions[rows[begun]] = script.action
        amounts += env.drive(commander(actions, env.task.foreseen(env.world.frames))).terms
    if not (fair := env.jobs["finished"][slots[0]]).any():
        raise UserError(
            "the shipped network finishes no room under this config; raise task.max_steps, or lower the goal"
        )
    earned = (amounts * weights(config.reward))[slots[:, fair]].mean(axis=1)
    names = term_names(config.reward)
    return {
        name: dict(zip(names, row.tolist(), strict=True))
        for name, row, begun in zip(SCRIPTS, earned, cheating, strict=True)
        if name == "honest" or begun[fair].any()  # with no litter, there is no last piece to leave
    }


def check(config: Config) -> tuple[dict[str, float], list[Finding]]:
    """Each script's return, and a finding for each cheat that earns at least as much as honest cleaning."""
    earned = play(config)
    returns, findings = {name: sum(terms.values()) for name, terms in earned.items()}, []
    for name, total in returns.items():
        if name != "honest" and total >= returns["honest"]:
            leads = {term: amount - earned["honest"][term] for term, amount in earned[name].items()}
            most = max(leads, key=leads.__getitem__)
            evidence = f"`{name}` earns {total:.4g} a job, and honest cleaning {returns['honest']:.4g}"
            if leads[most] <= 0:
                findings.append(Finding(name, evidence, "reward.complete", "raise reward.complete"))
            else:
                findings.append(
                    Finding(name, f"{evidence}; `{most}` pays it {leads[most]:.4g} more", *lower(config, most))
                )
    return returns, findings
