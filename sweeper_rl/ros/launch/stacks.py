"""The one table of stacks, which both the launch files and `sweeper up` read. It imports the standard library alone."""

from collections.abc import Collection
from typing import NamedTuple


class Argument(NamedTuple):
    default: str
    description: str
    needed: bool = False


_FILES = {"config": Argument("", "a preset or a config file"), "robot": Argument("", "a robot profile or file")}
_REAL = _FILES | {
    "robot": _FILES["robot"]._replace(needed=True),
    "namespace": Argument("", "of the robot's topics and TF"),
    "waive": Argument("", "hazard topics of the profile to drive without, separated by commas"),
}
POLICIES = (
    "guided, pretrained, team, explorer, planner, random, a practice folder, a policy FILE, "
    "guided:FILE to search with it, FILE.onnx, a Stable-Baselines3 FILE.zip, or FILE.py:NAME; "
    "the .zip and the .py run their author's code"
)
_POLICY = {"policy": Argument("guided", POLICIES)}
_PLACES = {
    "places": Argument("", "a places file: the home's dock, rooms and keep-out zones"),
    "rooms": Argument("", "clean only these of its rooms, in this order, separated by commas"),
}
_MQTT = {"mqtt": Argument("off", "the HOST:PORT of Home Assistant's MQTT broker")}
_RUNNING = {
    "web": Argument("off", "the live page's PORT, or HOST:PORT for other machines, which needs a token"),
    "rviz": Argument("false", "start RViz"),
    "autostart": Argument("true", "start at once, instead of waiting for the policy node's services"),
    "localizer": Argument(
        "auto",
        "amcl (Nav2's), builtin, external (your own), or auto for Nav2's where installed; "
        "with map:=live, slam_toolbox takes the place of amcl",
    ),
}
_SIMULATION = (
    _FILES
    | _RUNNING
    | {
        "map": Argument("", "a ROS map's YAML, instead of random rooms"),
        "seed": Argument("", "0 in training, and random in run_sim"),
        "gui": Argument("false", "show PyBullet's window"),
        "speed": Argument("1", "simulated seconds per second"),
    }
)
STACKS = {
    "train_sim": {
        "minutes": Argument("", "wall-clock budget; 5, or none with steps"),
        "steps": Argument("", "budget in steps"),
        "out": Argument("", "the run folder; runs/DATE-TIME by default"),
        "resume": Argument("false", "carry on from the checkpoint in out"),
        "algo": Argument("", "ppo or grpo"),
        "world": Argument("", "twin (the default), bullet or ros"),
    }
    | _SIMULATION,
    "run_sim": _POLICY
    | _SIMULATION
    | _PLACES
    | _MQTT
    | {
        "scenario": Argument("", "a file that says how the home differs from the map"),
        "robots": Argument("1", "a team of up to 8, in the namespaces robot_0, robot_1 and so on"),
    },
    "deploy": _REAL
    | _POLICY
    | _RUNNING
    | _PLACES
    | _MQTT
    | {
        "map": Argument("", "the ROS map's YAML; live to build one; last for the one built last", needed=True),
        "map_out": Argument("", "a new folder for the map that map:=live builds; by default one under ROS_HOME"),
        "start": Argument("", "X,Y,YAW on the map; otherwise the robot finds itself"),
        "team": Argument("", "clean together with the robots that give the same name; each needs its own namespace"),
        "tf": Argument("auto", "for AMCL and RViz in a namespace: namespaced, global, or auto to ask the drivers"),
        "coverage": Argument("", "the file to save coverage in; by default one for each map, under ROS_HOME"),
        "resume": Argument("true", "carry on from the saved coverage, unless that job was finished"),
    },
    "calibrate": _REAL
    | {
        "out": Argument("", "the bag to record; calibration-DATE-TIME by default"),
        "clear": Argument("1.5", "radius of the free floor around the robot, m"),
    },
}

MAY_FINISH = "policy", "calibrator", "rviz2"  # any other process that ends by itself has failed
MAY_FAIL = ("dashboard",)  # and the others carry on


def ends_the_stack(ended: Collection[str], processes: Collection[str]) -> bool:
    """A team, whose processes have names such as `robot_0/policy`, goes on while one of its robots is whole."""
    if any("/" not in name and name not in MAY_FAIL for name in ended):
        return True
    robots, broken = ({name.partition("/")[0] for name in names if "/" in name} for names in (processes, ended))
    return bool(robots) and robots == broken


def environment(stack: str) -> dict[str, str]:
    """A simulator's cmd_vel would drive any real robot on the same domain."""
    local = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"} if stack.endswith("_sim") else {}
    return local | {"OPENBLAS_NUM_THREADS": "1"}
