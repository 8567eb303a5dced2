import json
import math

import pytest
from helpers import TINY, config_with
from made_runs import made_run

from sweeper_rl.cli.main import main
from sweeper_rl.learn.training import Training
from sweeper_rl.report.cheats import SCRIPTS
from sweeper_rl.report.doctor import CHECKS, examine
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.runs.history import History

IDLE = {"finished": 0, "coverage": 0.2, "litter": 0.2, "entropy": 1, "term/loiter": 0.9, "term/new_cell": 0.1}
FAULTS = {  # settings, figures, and the key to change
    "stuck_at_zero": ({}, {"term/streak": 0}, "reward.streak"),
    "dominant_term": ({"reward.edge": 20}, {}, "reward.edge"),
    "heavy_penalties": ({}, {"term/collision": 0.1}, "reward.collision"),
    "entropy_collapse": ({}, {"entropy": 0.05, "finished": 0}, "train.entropy"),
    "standing_still": ({"reward.collision": -5}, IDLE | {"speed": 0.02}, "reward.collision"),
    "spinning": ({"reward.revisit": 0.1}, IDLE | {"turn": -0.9}, "reward.revisit"),
    "circling_litter": ({"reward.detect": 1}, IDLE, "reward.detect"),
    "farming_coverage": ({"task.coverage_goal": 0.3}, {}, "reward.new_cell"),
    "putting_off_the_finish": (
        {"task.progress_as_total": True}, {"finished": 0.1, "term/progress": 0.8}, "task.progress_as_total",
    ),
    "reward_without_score": ({"reward.loiter": 0.1}, IDLE | {"term/loiter": (0, 1)}, "reward.loiter"),
}  # fmt: skip


def doctor(capsys, *words):
    assert main(["doctor", "--json", *map(str, words)]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("kind", [check.__name__ for check in CHECKS])
def test_each_fault_is_named_with_the_key_to_change(tmp_path, capsys, kind):
    *how, key = FAULTS[kind]
    findings = doctor(capsys, made_run(tmp_path, *how).path)["findings"]
    assert (kind, key) in [(finding["kind"], finding["change"]) for finding in findings]


@pytest.mark.parametrize(
    "how",
    [
        ({}, {}),
        ({}, {"term/new_cell": (0.2, 0.9), "score": (500, 850)}),
        ({"reward.streak": 0}, {"term/streak": 0}),
        ({"train.map": "home.yaml"}, {f"term/{name}": 0 for name in ("detect", "sweep", "remove", "progress")}),
    ],
)
def test_a_healthy_run_raises_nothing(tmp_path, capsys, how):
    assert doctor(capsys, made_run(tmp_path, *how).path) == {"too_early": False, "findings": []}


@pytest.mark.parametrize(("figures", "rows"), [({}, 0), ({}, 3), ({"score": math.nan}, 50)])
def test_a_young_run_is_not_called_healthy(tmp_path, capsys, figures, rows):
    assert doctor(capsys, made_run(tmp_path, {}, figures, rows).path)["too_early"]


def test_a_real_run_that_is_paid_to_turn_spins(tmp_path):
    (tmp_path / "t.py").write_text("def leftward(step):\n    return step.turn * step.time\n")
    own = {"task.terms": str(tmp_path / "t.py"), "reward.leftward": 1, "task.loiter_steps": 10}
    training = Training(config_with(TINY, own, {"train.learning_rate": 0.02}), RunFolder(tmp_path / "run"))
    for _ in range(30):
        training.iterate()
    training.close()
    assert ("spinning", "reward.leftward") in [(x.kind, x.change) for x in examine(History(training.folder))]


def test_no_cheat_pays_under_the_defaults_but_a_running_total_does(capsys):
    result = doctor(capsys, "--cheats")
    assert result["returns"].keys() == SCRIPTS.keys() and not result["findings"]
    assert result["returns"].pop("honest") > 0 > max(result["returns"].values())
    assert not doctor(capsys, "--cheats", "--task.litter_min", 0, "--task.litter_max", 0)["findings"]
    findings = doctor(capsys, "--cheats", "--task.progress_as_total", "true")["findings"]
    assert ("never_finish", "task.progress_as_total") in [(x["kind"], x["change"]) for x in findings]
