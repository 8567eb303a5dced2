import os
import shutil
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pytest
from helpers import QUIET, Onlooker, box_scene, started

from sweeper_rl.maps.mapfile import load_map
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.ros.job.coverage_file import CoverageFile
from sweeper_rl.task.saved import SavedCoverage, load_coverage, save_coverage


def new_coverage(changes=QUIET, **where):
    env = started(changes=changes, **where)
    return Coverage(env.config, env.sites[0], env.world.frames[0, -1])


@pytest.mark.parametrize(("hours", "limit", "resumed"), [(11, 12, True), (13, 12, False), (13, 24, True)])
def test_a_saved_job_is_carried_on_only_while_it_is_fresh_and_saving_does_not_freshen_it(
    tmp_path, hours, limit, resumed
):
    coverage, file = new_coverage({"job.resume_hours": limit}), CoverageFile(tmp_path / "c")
    half = np.where(np.arange(len(coverage.untouched))[:, None] % 2, coverage.untouched, 0)
    then = datetime.now(timezone.utc) - timedelta(hours=hours)
    save_coverage(file.path, coverage.floor, SavedCoverage(half, None, False, then))
    assert ("carrying on" in file.resume(coverage)) == (coverage.tally.share > 0.4) == resumed
    file.note_progress(coverage)
    file.save(coverage)
    assert (load_coverage(file.path, coverage.floor).swept_at == then) == resumed


@pytest.mark.parametrize("hours", [1, 13])
def test_a_file_of_version_1_is_as_old_as_the_file_system_says(tmp_path, hours):
    stored = Path(__file__).parents[2] / "promises" / "stored" / "1.0.0"
    file = CoverageFile(Path(shutil.copy(stored / "coverage.safetensors", tmp_path)))
    os.utime(file.path, (0, time.time() - 3600 * hours))
    coverage = new_coverage(scene=load_map(stored / "map.yaml"), start=(0.5, 2.0, 0.0))
    file.resume(coverage)
    assert (coverage.tally.swept > 0) == (hours == 1)


def test_a_saved_job_keeps_what_was_swept_but_not_the_door_that_was_shut(tmp_path):
    wall, door, start = (1.9, 0, 2, 0.8), (1.9, 0.8, 2, 1.5), (1.2, 1.1, 0.0)
    robot, restarted = (Onlooker(box_scene(3.4, 1.5, [wall]), start) for _ in range(2))
    before, after = robot.coverage, restarted.coverage
    untouched = before.untouched.copy()
    untouched[:, :12] = 0
    before.restore(untouched)
    robot.look_at(before.mapped.scene)  # it sweeps the spot that it stands on
    file = CoverageFile(tmp_path / "c")
    file.note_progress(before)
    file.save(before)
    swept_at, share_while_open = load_coverage(file.path, before.mapped.floor).swept_at, before.tally.share
    robot.look_at(box_scene(3.4, 1.5, [wall, door]), seconds=6)
    assert before.tally.put_off and before.tally.share > share_while_open + 0.1

    file.note_progress(before)
    file.save(before)
    assert load_coverage(file.path, before.mapped.floor).swept_at == swept_at  # the share rose, but not by sweeping
    assert "carrying on" in CoverageFile(file.path).resume(after)
    assert after.tally.swept == pytest.approx(before.tally.swept, rel=0.01) and not after.tally.put_off
    assert after.tally.share == pytest.approx(share_while_open, abs=0.01)
