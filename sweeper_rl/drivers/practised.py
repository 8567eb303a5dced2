"""A practice folder: a network that has got better at one home, and which home and robot that was."""

import math
from pathlib import Path

from pydantic import BaseModel, ValidationError

from sweeper_rl.config.schema import Robot
from sweeper_rl.drivers.guided import GuidedDriver
from sweeper_rl.drivers.policy_file import Network, load_policy, save_policy
from sweeper_rl.drivers.protocol import Situation
from sweeper_rl.errors import UserError
from sweeper_rl.files import check_version, replacing
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.site import fingerprint

PRACTICE_VERSION = 1
RECORD, POLICY = "practice.json", "policy.safetensors"
SAME_ROBOT = "radius", "brush_width", "brush_offset", "max_speed", "max_turn"
RECALIBRATED = 0.05  # share by which those may differ, as `sweeper identify` moves the limits a little


class Practice(BaseModel):
    """The minutes are those of the network alone in the twin, averaged over the same trial jobs."""

    version: int = PRACTICE_VERSION
    map: str  # the path, for messages
    map_fingerprint: str
    rounds: int = 0
    rounds_kept: int = 0
    minutes_before: float | None = None
    minutes_after: float | None = None


def save_practice(folder: Path, practice: Practice, network: Network) -> None:
    """The folder can be used from the first save on, whenever the process is killed."""
    save_policy(network, folder / POLICY)
    with replacing(folder / RECORD) as scratch:
        scratch.write_text(practice.model_dump_json(indent=1), encoding="utf-8")


def read_practice(folder: Path) -> Practice:
    path = folder / RECORD
    if not path.is_file():
        raise UserError(f"{folder} holds no {RECORD}; give a folder from `sweeper practice`, or a policy file")
    try:
        check_version(_Versioned.model_validate_json(path.read_bytes()).version, PRACTICE_VERSION, path)
        return Practice.model_validate_json(path.read_bytes())
    except ValidationError:
        raise UserError(f"{path} is not as `sweeper practice` wrote it; restore it, or practise again") from None


class _Versioned(BaseModel):
    version: int


class PractisedDriver(GuidedDriver):
    """The guided search with a folder's network."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._practice = read_practice(folder)
        network = load_policy(folder / POLICY)
        if not network.can_guide:
            raise UserError(f"{folder / POLICY} is not the one that `sweeper practice` wrote; practise again")
        super().__init__(network)

    def require_fit(self, scene: Scene | None, robot: Robot) -> None:
        """`scene` is None where the scenes are generated."""
        if scene is None or fingerprint(scene) != self._practice.map_fingerprint:
            raise UserError(
                f"practice {self._folder} is for the map {self._practice.map} as it was then, and this is another; "
                "use that map, or practise on this one"
            )
        for name in SAME_ROBOT:
            then, now = getattr(self.network.robot, name), getattr(robot, name)
            if not math.isclose(then, now, rel_tol=RECALIBRATED, abs_tol=1e-3):
                raise UserError(
                    f"practice {self._folder} is for another robot, whose {name} is {then:g} and not {now:g}; "
                    "use that robot, or practise with this one"
                )

    def begin(self, situation: Situation) -> None:
        self.require_fit(situation.task.sites[0].scene, situation.task.config.robot)
        super().begin(situation)
