"""Drive logs with known truth, as rows and as files."""

import math
from functools import cache

import numpy as np
from helpers import QUIET, box_scene, started

HEADER = "t,cmd_v,cmd_w,x,y,yaw,odom_x,odom_y,odom_yaw,gyro_z".split(",")
TRUTH = {"left_scale": 0.94, "right_scale": 1.03, "track_scale": 1.08, "delay": 0.12}


@cache
def ordinary_drive():
    """[step, HEADER] of a minute in the twin. Each row's command holds until the next row."""
    changes = QUIET | {f"robot.{name}": x for name, x in TRUTH.items()} | {"policy.hold": 1, "robot.max_speed": 1}
    world, rng = started("twin", changes, box_scene(14, 14), (7.0, 7.0, 0.0)).world, np.random.default_rng(0)
    rows, odometry, frame = [], np.zeros(3), world.frames[0, 0]
    for step in range(600):
        command = rng.uniform((0, -0.9), (0.3, 0.9)) if step % 15 == 0 else rows[-1][1:3]
        x, y, yaw = world.truth[0, 0, :3] + rng.normal(0, 0.0005, 3)
        rows.append([step / 10, *command, x, y, math.remainder(yaw, math.tau), *odometry, frame["gyro"]])
        world.step(np.array([command]), np.ones(1, bool))
        heading = odometry[2] + frame["turn"] / 20
        odometry = (
            odometry
            + np.array([frame["speed"] * math.cos(heading), frame["speed"] * math.sin(heading), frame["turn"]]) / 10
        )
    return np.array(rows).round(5)


def csv_text(rows=None, columns=HEADER):
    rows = (ordinary_drive() if rows is None else rows)[:, [HEADER.index(name) for name in columns]]
    return "".join(",".join(map(str, row)).replace("nan", "") + "\n" for row in [columns, *rows.tolist()])
