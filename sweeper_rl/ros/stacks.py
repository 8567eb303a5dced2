"""The one table of stacks, which both the launch files and `sweeper up` read. It imports the standard library alone."""

from typing import NamedTuple


class Argument(NamedTuple):
    default: str
    description: str


_SIMULATION = {
    "config": Argument("", "a preset or a config file"),
    "robot": Argument("", "a robot profile or file"),
    "map": Argument("", "a ROS map's YAML, instead of random rooms"),
    "seed": Argument("", "0 in training, and random in run_sim"),
    "gui": Argument("false", "show PyBullet's window"),
    "rviz": Argument("false", "start RViz"),
    "autostart": Argument("true", "start at once, instead of waiting for the policy node's services"),
    "localizer": Argument("auto", "amcl (Nav2's), builtin, or auto for Nav2's where installed"),
    "speed": Argument("1", "simulated seconds per second"),
}
STACKS = {
    "train_sim": {
        "minutes": Argument("", "wall-clock budget; 5, or none with steps"),
        "steps": Argument("", "budget in steps"),
        "out": Argument("", "the run folder; runs/DATE-TIME by default"),
        "resume": Argument("false", "carry on from the checkpoint in out"),
        "algo": Argument("", "ppo"),
        "world": Argument("", "twin (the default), bullet or ros"),
    }
    | _SIMULATION,
    "run_sim": {
        "policy": Argument("pretrained", "a policy file, pretrained, planner or random"),
    }
    | _SIMULATION,
}

# A simulator's cmd_vel would drive any real robot on the same domain.
LOCAL_ONLY = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
LAUNCHER_PID = "SWEEPER_LAUNCHER_PID"
MAY_FINISH = "policy", "rviz2"  # any other process that ends by itself has failed
