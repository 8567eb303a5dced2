from datetime import datetime, timezone

import numpy as np
import pytest
from helpers import box_scene, drive, started
from hypothesis import given
from hypothesis import strategies as st

from sweeper_rl.errors import UserError
from sweeper_rl.maps.floor import CELL, TILE, cell_mask
from sweeper_rl.task.grid import grid_of, tile_at
from sweeper_rl.task.saved import SavedCoverage, load_coverage, save_coverage


@given(st.integers(0, 10_000))
def test_the_grid_equals_a_brute_force_sweep(seed):
    rng = np.random.default_rng(seed)
    env = started(scene=box_scene(2, 2), start=(1, 1, rng.uniform(-4, 4)))
    floor, path, border = env.sites[0].floor, [env.world.truth[0, -1:].copy()], 0.0
    for _ in range(20):
        drive(env, rng.choice([0, 0.2, 0.5]), rng.uniform(-1, 1), 1)
        path.append(env.world.truth[0].copy())
        border += env.task.events["border_lost"][0]
    path = np.concatenate(path)
    rows, columns = np.nonzero(cell_mask(floor.bits))
    cells, swept = complex(*floor.origin) + (columns + 0.5 + 1j * (rows + 0.5)) * CELL, np.zeros(len(rows), bool)
    moments = np.arange(0, len(path) - 1, 0.2)
    for x, y, yaw in zip(*(np.interp(moments, np.arange(len(path)), path[:, k]) for k in range(3)), strict=True):
        seen = (cells - complex(x, y)) * np.exp(-1j * yaw) - 0.05
        swept |= (np.abs(seen.real) <= 0.03) & (np.abs(seen.imag) <= 0.15)
    ours = ~cell_mask(env.task.tiles(env.task.grids.bits, 0))[rows, columns]
    assert (ours != swept).sum() <= 0.02 * swept.sum()
    assert env.jobs["swept"][0] == ours.sum()

    def variation(left):
        return sum(np.abs(np.diff(left.astype(int), axis=axis)).sum() for axis in (0, 1)) / 64

    assert border == pytest.approx(variation(floor.cells) - variation(env.task.tiles(env.task.grids.left, 0)), abs=1e-3)


def test_saved_coverage_comes_back_whole_and_only_on_its_floor(tmp_path):
    env, again, path = started(), started(), tmp_path / "coverage"
    drive(env, 0.5, 0.4, 15)
    saved = SavedCoverage(env.task.tiles(env.task.grids.bits, 0), None, False, datetime.now(timezone.utc))
    save_coverage(path, env.sites[0].floor, saved)
    again.task.recount(load_coverage(path, again.sites[0].floor).untouched)
    assert again.jobs["swept"] == env.jobs["swept"] and (again.task.grids.bits == env.task.grids.bits).all()
    with pytest.raises(UserError, match="another floor"):
        load_coverage(path, started(scene=box_scene(3, 3)).sites[0].floor)


def test_the_route_leads_through_the_door_and_not_the_wall():
    env = started(scene=box_scene(blocks=[(2, 0, 2.05, 3.2)]), start=(1.7, 0.5, 0))
    unswept = env.task.tiles(env.task.grids.bits, 0).copy()
    unswept[:, :23] = 0
    env.task.recount(unswept)
    drive(env, 0, 0, 8)
    route = env.task.routes[0]
    assert route["far_y"] > 0.8 and 2.6 < route["length"] < 4


@given(st.floats(-1, 5), st.floats(-1, 5))
def test_a_point_is_in_the_tile_that_holds_it_or_on_the_nearest_of_the_rim(x, y):
    grid = grid_of(started().task.grids, 0, 0)
    row, column = divmod(tile_at(grid, x, y), grid.columns)
    for at, corner, index, count in ((x, grid.x, column, grid.columns), (y, grid.y, row, grid.rows)):
        on_the_grid = np.clip(at - corner, 0, count * TILE)
        assert index * TILE - 1e-9 <= on_the_grid <= (index + 1) * TILE + 1e-9
