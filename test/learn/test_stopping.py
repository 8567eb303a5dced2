import numpy as np
import pytest
from helpers import config_with

from sweeper_rl.config.learning import RULE_NAMES
from sweeper_rl.learn.cut_log import PATIENCE, CutLog
from sweeper_rl.learn.rules import ROLLOUT, RULES, discounted_length, reason_for
from sweeper_rl.learn.stopper import COLUMN, Stopper
from sweeper_rl.task.rewards import TERMS

HORIZON, SIZE, DISCOUNT = 20, 10, 0.98
UNIT = {f"reward.{name}": 0 for name in TERMS} | {"reward.edge": 1}
UNIT |= {"train.algo": "grpo", "train.discount": DISCOUNT, "grpo.size": SIZE}


def play(rewards, rate=0.0, progress=0.5, batches=3, terms=None, paid="new_cell", **settings):
    """Batches of [rollout, decision] rewards, with a critic that expects `rate`. Returns the last one's records and
    its rewards as completed."""
    settings = {"spared": 0, "warmup": 1} | settings
    config = config_with(
        UNIT, {f"reward.{paid}": 1e-9}, {f"stopping.{name}": value for name, value in settings.items()}
    )
    stopper, amounts = Stopper(len(rewards)), np.zeros((*rewards.shape, len(TERMS)), np.float32)
    for name, values in ({"edge": rewards, "time": 3, "new_cell": 1} | (terms or {})).items():
        amounts[..., COLUMN[name]] = values
    for _ in range(batches):
        slots, completed = np.arange(len(rewards)), rewards.copy()
        stopper.open(config, progress)
        stopper.begin(slots, np.full(len(slots), HORIZON), slots)
        for k in range(HORIZON):
            cut = stopper.judge(slots, rate * discounted_length(stopper.left(slots), DISCOUNT))
            completed[slots[cut], k:] = stopper.completion(slots[cut])[:, None]
            slots = slots[~cut]
            stopper.note(slots, amounts[slots, k])
        stopper.close(trains_critic=True)
    return stopper.rollouts, completed


def noisy(mean=0.0, groups=20, seed=0):
    return np.random.default_rng(seed).normal(mean, 0.1, (groups * SIZE, HORIZON))


def cut(rollouts):
    return np.flatnonzero((rollouts["reason"] > 0) & ~rollouts["spared"]).tolist()


def test_every_rule_has_its_switch():
    assert tuple(RULES) == RULE_NAMES


@pytest.mark.parametrize("mean", [-1.0, 0.0, 1.0])
@pytest.mark.parametrize(
    "settings",
    [{"low_value": True}, {"group_gap": True}, {"group_gap": True, "against": "last_batch"}, {"cost_anomaly": True}],
)
def test_a_threshold_cuts_the_hopeless_and_no_typical_rollout_whatever_the_sign(mean, settings):
    rewards = np.full((20 * SIZE, HORIZON), mean) + 0.1 * (-1) ** np.arange(HORIZON)
    rewards[13, 2:] -= 4
    rollouts, _ = play(rewards, rate=mean, **settings)
    assert cut(rollouts) == [13] and RULE_NAMES[rollouts["reason"][13] - 1] in settings


@pytest.mark.parametrize(("progress", "share"), [(0, 0.1), (1, 0.3)])
@pytest.mark.parametrize("against", ["group", "last_batch"])
def test_rank_cuts_its_share_in_all_and_only_at_checks(progress, share, against):
    rollouts, _ = play(noisy(-1, 200), -1, progress, batches=6, group_rank=True, against=against)
    flagged = rollouts["reason"] > 0
    assert flagged.mean() == pytest.approx(share, rel=0.25)
    assert set(rollouts["age"][cut(rollouts)]) == {5, 10, 15}
    assert (rollouts["earned"] / rollouts["age"])[flagged].mean() < -1.02


def test_equal_rollouts_are_never_cut():
    assert cut(play(np.full((SIZE, HORIZON), -0.3), -0.3, **dict.fromkeys(RULE_NAMES, True))[0]) == []


def test_a_catastrophe_must_last_and_waits_for_the_grace_period():
    contacts = np.zeros((SIZE, HORIZON))
    contacts[1, ::2], contacts[2, 10:], contacts[3] = 3, 3, 3
    rollouts, _ = play(noisy(groups=1), terms={"collision": contacts}, catastrophe=True, grace=0.25)
    assert cut(rollouts) == [2, 3] and rollouts["age"][[2, 3]].tolist() == [12, 6]


def test_a_stall_counts_only_while_the_group_advances():
    swept = np.ones((2 * SIZE, HORIZON))
    swept[4, 3:] = swept[SIZE:] = 0
    rollouts, _ = play(noisy(groups=2), terms={"new_cell": swept}, stalled=True)
    assert cut(rollouts) == [4] and rollouts["age"][4] == 3 + 8


def test_the_spared_run_on_and_keep_the_verdict():
    rollouts, _ = play(noisy(groups=200), terms={"collision": 3}, catastrophe=True, spared=0.2)
    assert (rollouts["reason"] == 1).all() and ((rollouts["age"] == HORIZON) == rollouts["spared"]).all()
    assert rollouts["spared"][::SIZE].all() and rollouts["spared"].mean() == pytest.approx(0.28, abs=0.03)


def test_a_cold_critic_cuts_nothing_and_its_margin_tightens():
    settings = {"low_value": True, "threshold": 1}
    assert cut(play(noisy(), warmup=3, **settings)[0]) == []
    early, late = (len(cut(play(noisy(), progress=progress, **settings)[0])) for progress in (0, 1))
    assert 0 < early < late / 2


@pytest.mark.parametrize("rate", [-2.0, -0.1, 0.0, 1.0])
@pytest.mark.parametrize("completion", ["penalty", "value"])
@pytest.mark.parametrize("warmup", [1, 2, 100])
def test_provoking_a_cut_earns_less_than_carrying_on(rate, completion, warmup):
    """Even where the provocation is free, and where carrying on is far worse than the batch's lot."""
    rewards, contacts = noisy(0.5), np.zeros((20 * SIZE, HORIZON))
    rewards[1:3], contacts[1, 4:] = rate, 3
    settings = {"catastrophe": True, "completion": completion, "warmup": warmup}
    rollouts, paid = play(rewards, rate, batches=4, terms={"collision": contacts}, **settings)
    assert cut(rollouts) == [1] and (paid[1, 6:] < paid[2, 6:]).all()


def test_completion_moves_from_the_penalty_to_the_value():
    settings = {"terms": {"collision": 3}, "catastrophe": True, "completion": "value", "warmup": 2}
    cold, half, warm = (play(noisy(1), 1, batches=batches, **settings)[1][1, -1] for batches in (3, 4, 5))
    assert (cold, half, warm) == pytest.approx((-0.025, 0.485, 0.995), abs=0.005)


@pytest.mark.parametrize(
    ("rule", "cuts", "age", "words"),
    [
        ("stalled", 0, 20, "does nothing"),
        ("low_value", 20, 20, ""),
        ("low_value", 70, 5, "too harsh"),
        ("stalled", 70, 5, ""),
        ("stalled", 70, 1, "too harsh"),
    ],
)
def test_a_run_warns_once(rule, cuts, age, words):
    rollouts = np.zeros(100, ROLLOUT)
    rollouts["age"], rollouts["horizon"], rollouts["steps"], rollouts["reason"][:cuts] = age, 20, 60, reason_for(rule)
    log, settings, warnings = CutLog(), config_with({"stopping.stalled": True}).stopping, []
    for _ in range(3 * PATIENCE):
        assert log.add(rollouts, True)[f"cut/{rule}"] == cuts / 100
        warnings += log.new_warnings(settings, 1000)
    assert [words in warning for warning in warnings] == [True] * bool(words)


def test_with_sureness_only_a_rollout_that_luck_cannot_save_is_cut():
    rewards = noisy()
    rewards[13, :4] -= 1
    assert len(cut(play(rewards, group_rank=True, first_share=0.3)[0])) > 30
    assert cut(play(rewards, group_rank=True, first_share=0.3, sureness=8)[0]) == [13]


def test_progress_that_is_not_paid_does_not_put_off_a_stall():
    removed = np.ones((SIZE, HORIZON))
    removed[4] = 0
    assert cut(play(noisy(groups=1), terms={"remove": removed}, stalled=True)[0]) == []
    assert cut(play(noisy(groups=1), terms={"remove": removed}, paid="remove", stalled=True)[0]) == [4]
