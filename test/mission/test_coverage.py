"""One robot's coverage: followed by another process, and saved."""

from datetime import datetime, timezone

import numpy as np
from helpers import started

from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.task.saved import SavedCoverage, load_coverage, save_coverage


def job(env):
    return Coverage(env.config, env.sites[0], env.world.frames[0, -1])


def steps(env, count):
    for _ in range(count):
        env.drive(np.array([[0.4, 0.5]]))
        yield env.world.frames


def test_a_follower_takes_the_owners_word_and_keeps_only_its_own_later_steps():
    env = started(start=(2.0, 1.0, 0.0))
    owner, follower = job(env), job(env)
    for frames in steps(env, 10):
        owner.update(frames, None)
        astray = frames.copy()
        astray["y"] += 0.1
        follower.update(astray, None)
    report = owner.report()._replace(untouched=owner.untouched.copy())
    for frames in steps(env, 3):
        owner.update(frames, None)
        follower.update(frames, None)
    assert not np.array_equal(follower.task.grids.bits, owner.task.grids.bits)
    follower.follow(report)
    assert follower.tally == report.tally
    for name in ("bits", "left", "around", "work"):
        assert np.array_equal(getattr(follower.task.grids, name), getattr(env.task.grids, name))
    assert follower.task.jobs["swept"] == owner.task.jobs["swept"] == env.jobs["swept"] > 0


def test_saved_coverage_comes_back_whole(tmp_path):
    env = started()
    before, after = job(env), job(env)
    for frames in steps(env, 10):
        before.update(frames, None)
    before.map.walls.offsets[4:8] = 0.02
    saved = SavedCoverage(before.untouched, before.map.walls.offsets, False, datetime(2026, 1, 2, tzinfo=timezone.utc))
    save_coverage(tmp_path / "c", before.floor, saved)
    loaded = load_coverage(tmp_path / "c", after.floor)
    after.restore(loaded.untouched, loaded.offsets)
    assert after.task.jobs["swept"] == before.task.jobs["swept"] > 0
    assert after.map.walls.revision == 1 and loaded[2:] == saved[2:]


def test_a_follower_whose_owner_falls_silent_counts_by_itself():
    env = started(start=(2.0, 1.0, 0.0))
    follower, shares = job(env), []
    follower.follow(job(env).report())
    for frames in steps(env, 40):
        follower.update(frames, None)
        shares.append(follower.tally.share)
    assert shares[30] == 0 and follower.tally.swept == env.jobs["swept"] > 0


def test_a_finished_jobs_floor_stays_as_it_was():
    env = started()
    coverage = job(env)
    coverage.restore(np.zeros_like(coverage.untouched))
    coverage.update(env.world.frames, None)
    finished = coverage.tally
    coverage.map.walls.restore(np.full_like(coverage.map.walls.offsets, -0.02))
    coverage.update(env.world.frames, None)
    assert finished.finished and coverage.tally == finished
