"""The daily job on live stacks."""

import json
import os
import signal

import pytest
from docking_stand_ins import Create3, Roomba
from flat import FLAT, KITCHEN, PLACES, save_flat
from helpers import SWEEPER, rectangle, sweeper
from ros_harness import nodes_of
from stand_in import StandIn
from std_msgs.msg import Bool, String
from std_srvs.srv import SetBool

from sweeper_rl.config.load import load_config
from sweeper_rl.maps.places_file import checked_places, save_places
from sweeper_rl.ros.io.messages import LATCHED


class Watch:
    def __init__(self, ros):
        self._ros = ros
        self.states = ros.listen("job_state", String, LATCHED)
        self._motors = ros.listen("cleaning_motors", Bool, LATCHED)

    def state_becomes(self, state):
        self._ros.until(lambda: self.states and self.states[-1].data == state)

    def motors_go(self, on):
        self._ros.until(lambda: self._motors and self._motors[-1].data == on)

    def swept(self):
        return float(self._ros.status("policy").get("believed_coverage", 0))

    def history(self):
        return json.loads(sweeper("history", "--json", env=self._ros.environment).stdout)["jobs"]


def arm_and_start(ros):
    ros.until(lambda: ros.call("/safety_gate/arm", SetBool, data=True).success)
    ros.until(lambda: ros.call("/policy/start_cleaning").success)


def test_a_room_is_cleaned_from_the_dock_and_leaves_a_record(ros):
    watch = Watch(ros)
    ros.start(*SWEEPER, "up", "run_sim", *save_flat(ros.folder), "policy:=planner", "speed:=8", "autostart:=false")
    watch.state_becomes("docked")
    assert "choose from 'hall', 'study'" in ros.set("policy", "job.rooms", ["attic"]).reason
    assert ros.set("policy", "job.rooms", [KITCHEN.upper()]).successful
    arm_and_start(ros)
    watch.motors_go(True)
    assert ros.call("/policy/pause_cleaning").success
    watch.motors_go(False)
    assert ros.call("/policy/start_cleaning").success
    watch.state_becomes("returning")
    watch.motors_go(False)
    watch.state_becomes("docked")
    (job,) = watch.history()
    assert job["ending"] == "finished" and job["docked"] and job["room_coverage"][KITCHEN] > 0.93
    assert os.path.getsize(job["picture"]) > 1000


@pytest.mark.slow
def test_a_job_follows_edits_of_the_places_file(ros):
    watch = Watch(ros)
    ros.start(*SWEEPER, "up", "run_sim", *save_flat(ros.folder), "policy:=planner", "speed:=4", f"rooms:={KITCHEN}")
    ros.until(lambda: watch.swept() > 0.3)
    across = PLACES.keep_out | {"door": rectangle(1.5, 1, 1.8, 2)}
    save_places(checked_places(PLACES.model_dump() | {"keep_out": across}), ros.folder / "places.yaml")
    assert ros.call("/policy/return_to_dock").success
    ros.until(lambda: "a keep-out zone cuts it off" in ros.status("policy")["state"])
    assert ros.call("/policy/pause_cleaning").success

    renamed = {"galley" if name == KITCHEN else name: room for name, room in PLACES.rooms.items()}
    save_places(PLACES.model_copy(update={"rooms": renamed}), ros.folder / "places.yaml")
    ros.until(lambda: list(ros.get("policy", "job.rooms").string_array_value) == ["galley"])
    assert "returning" in ros.call("/policy/start_cleaning").message
    watch.state_becomes("docked")


@pytest.mark.slow
def test_after_a_crash_the_motors_are_off_and_the_job_waits_to_be_carried_on(ros):
    base, watch = StandIn(ros, load_config(), FLAT, PLACES.dock.pose, dock=PLACES.dock), Watch(ros)
    command = *SWEEPER, "up", "deploy", "robot:=reference", *save_flat(ros.folder), "policy:=planner", "rooms:=hall"
    stack = ros.start(*command, "autostart:=false")
    watch.state_becomes("docked")
    arm_and_start(ros)
    ros.until(lambda: watch.swept() > 0.6)
    watch.motors_go(True)
    os.kill(nodes_of(stack)["policy"], signal.SIGKILL)
    watch.motors_go(False)
    ros.exit_status(stack)

    base.commands.clear()
    ros.heard["/diagnostics"].clear()
    ros.start(*command, "autostart:=false")
    ros.until(lambda: "restarted" in ros.status("policy")["state"])
    ros.until(lambda: float(ros.status("reward_monitor").get("coverage", 0)) > 0.55)
    assert not any(map(any, base.commands))
    arm_and_start(ros)
    watch.state_becomes("docked")
    assert base.is_on_contacts and [job["ending"] for job in watch.history()] == ["finished"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("robot", "kind", "hazards"),
    [("roomba", Roomba, "bumper,cliff,wheeldrop"), ("create3", Create3, "hazard_detection")],
)
def test_a_base_that_docks_itself_is_handed_over_to_and_still_obeys_a_stop(ros, robot, kind, hazards):
    base, watch = kind(ros, load_config(robot=robot), FLAT, PLACES.dock.pose, dock=PLACES.dock), Watch(ros)
    ros.start(
        *SWEEPER, "up", "deploy", f"robot:={robot}", f"waive:={hazards}", *save_flat(ros.folder), "autostart:=false"
    )
    watch.state_becomes("docked")
    arm_and_start(ros)
    ros.until(lambda: watch.swept() > 0.05)
    assert kind is Create3 or base.brush[-1].duty_cycle == 1
    assert ros.call("/policy/return_to_dock").success
    ros.until(lambda: base.task == "dock")
    assert kind is Create3 or base.brush[-1].duty_cycle == 0

    assert ros.call("/safety_gate/emergency_stop").success
    ros.until(lambda: base.task is None)
    assert not base.is_on_contacts
    assert ros.call("/safety_gate/release").success
    ros.until(lambda: ros.call("/safety_gate/arm", SetBool, data=True).success)
    ros.until(lambda: ros.call("/policy/return_to_dock").success)
    watch.state_becomes("docked")
    assert base.is_on_contacts
