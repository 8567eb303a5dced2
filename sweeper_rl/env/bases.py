"""Random bases, so that one network learns to drive them all."""

import numpy as np

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config, Intervals

LONGEST_DELAY = 0.33  # s
ONLY_LATE = 5  # one base in so many is the config's own, with a long delay


def draw_base(config: Config, number: int, rng: np.random.Generator) -> Config:
    """The ranges span the shipped profiles, from a TurtleBot3 Burger to a Neato."""
    if number % ONLY_LATE == 0:
        return changed(config, {"robot.delay": rng.uniform(LONGEST_DELAY / 2, LONGEST_DELAY)})
    radius = rng.uniform(0.115, 0.23)
    max_speed = rng.uniform(0.2, 0.33) if rng.random() < 0.75 else rng.uniform(0.33, 0.55)
    brush_width = radius * rng.uniform(1.0, 2.0)
    robot = {
        "radius": radius,
        "wheel_radius": 0.035,
        "track": radius * rng.uniform(1.1, 1.4),
        "brush_width": brush_width,
        "brush_offset": radius * rng.uniform(0, 0.5),
        "max_speed": max_speed,
        "max_turn": rng.uniform(0.9, 3.0),
        "max_wheel_speed": max_speed * rng.choice([1.0, 1.05, 2.0]),
        "max_accel": rng.uniform(0.8, 1.8),
        "max_turn_accel": rng.uniform(5, 8),
        "delay": rng.uniform(0.05, LONGEST_DELAY) if rng.random() < 0.25 else 0.02,
    }
    slowness = config.robot.brush_width * config.robot.max_speed / (brush_width * max_speed)
    changes = {f"robot.{name}": value for name, value in robot.items()}
    changes |= {"noise.lidar": rng.uniform(0.005, 0.02), "task.max_steps": round(config.task.max_steps * slowness)}
    if rng.random() < 0.7:  # most real robots cannot see litter
        changes |= {"task.litter_min": 0, "task.litter_max": 0}
    return changed(config.model_copy(update={"intervals": Intervals()}), changes)
