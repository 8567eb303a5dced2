"""Training and cleaning, behind parameters and services."""

from pathlib import Path
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from sweeper_rl.config.load import changed
from sweeper_rl.config.parameters import POLICY_NODE
from sweeper_rl.config.schema import is_live
from sweeper_rl.core.kernel import use_threads
from sweeper_rl.drivers.catalogue import BUILT_IN, for_no_map, load_driver
from sweeper_rl.drivers.outside import is_outside
from sweeper_rl.drivers.policy_file import Network, save_policy
from sweeper_rl.drivers.simple import NetworkDriver
from sweeper_rl.errors import UserError
from sweeper_rl.mission.coverage import Tally
from sweeper_rl.mission.status import Request, State, Status
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.messages import LATCHED
from sweeper_rl.ros.io.parameters import ConfigParameters
from sweeper_rl.ros.job.cleaner import Cleaner
from sweeper_rl.ros.job.narrator import Narrator
from sweeper_rl.ros.launch.arguments import is_a_live_map
from sweeper_rl.ros.nodes.base import SweeperNode
from sweeper_rl.ros.training.session import End, TrainingSession

SECTIONS = "train", "grpo", "stopping", "policy"
LISTEN_EVERY = 0.2  # s
NOTHING_SWEPT = Tally(swept=0, floor=0, finished=False)


class PolicyNode(SweeperNode):
    def __init__(self) -> None:
        super().__init__("policy")
        config = self.read_config()
        self._autostart = self.option("autostart", "", "`cleaning`, or `training`, after which the node exits")
        if self._autostart not in ("", "cleaning", "training"):
            raise UserError(f"autostart should be cleaning or training, but is {self._autostart!r}; correct it")
        for name, (default, description) in POLICY_NODE.items():
            self.declare_parameter(name, default, ParameterDescriptor(description=description))

        self._training = TrainingSession(self.get_namespace(), self._on_new_policy, self._on_training_end)
        self._training_ended: End | None = None  # until a job is started
        self._weights: dict[str, float] = {}
        self._settings = ConfigParameters(self, config, SECTIONS, self._training.change, self._check_change)
        team = self.text_option("team", "", "the name of a team to clean with; empty to work alone")
        self._narrator = Narrator(self.get_namespace().strip("/") if team else "")
        self._cleaner = Cleaner(self, self._settings.config, self._on_job_status, team)
        self.create_subscription(Float64MultiArray, "reward_weights", self._on_weights, LATCHED)
        self._new_room = self.create_client(Trigger, "pybullet_bridge/reset")

        self.offer("start_training", self._start_training)
        self.offer("stop_training", self._training.stop)
        self.offer("start_cleaning", self._start_cleaning)
        self.offer("pause_cleaning", lambda: self._cleaner.request(Request.PAUSE))
        self.offer("stop_cleaning", lambda: self._cleaner.request(Request.STOP))
        self.offer("return_to_dock", self._return_to_dock)
        self.offer("save", self._save)
        self.offer("load", self._load)
        self.every(LISTEN_EVERY, self._training.listen)
        self.every(LISTEN_EVERY, self._narrate)
        self.diagnose(self._status)
        self.diagnose(self._training.diagnosis, "doctor")

    def prepare(self) -> None:
        use_threads(1)
        if self._autostart == "training":
            self._start_training()
        elif self._autostart == "cleaning":
            print("Starting. The first start compiles the kernels, which takes about a minute.", flush=True)
            self._start_cleaning(Request.START_WHEN_READY)
            self._cleaner.starts_each_episode = True
        self._cleaner.warm_up()

    def shut_down(self) -> None:
        cleaning = self._cleaner.job.cleaning
        if cleaning and not (self._cleaner.job.status.ending or self._training.worker):
            print(f"stopped: {cleaning.tally.in_words} swept by the robot's own grid", flush=True)
        self._cleaner.shut_down()
        self._training.shut_down()

    # Training.

    def _check_change(self, name: str) -> None:
        if (self._training.worker or self._training.paused) and not is_live(name):
            raise UserError(f"{name} is fixed for the run in progress; set it before a run starts")

    def _on_weights(self, message: Float64MultiArray) -> None:
        self._weights = {f"reward.{name}": value for name, value in messages.read_named_numbers(message).items()}
        self._training.change(self._weights)

    def _start_training(self) -> str:
        self._settings.apply()
        out, resume = self.get_parameter("train.out").value, self.get_parameter("train.resume").value
        reply = self._training.start(changed(self._settings.config, self._weights), out, resume)
        self._cleaner.request(Request.STOP)
        self._cleaner.starts_each_episode = self._shows_training()
        self._cleaner.logbook.is_on = False
        if self._shows_training():
            self._cleaner.request(Request.START_WHEN_READY)
        return reply

    def _shows_training(self) -> bool:
        """Whether the newest policy drives the robot meanwhile. In lockstep, the trainer does."""
        return self._training.worker is not None and self._settings.config.train.world != "ros"

    def _on_new_policy(self, network: Network) -> None:
        self._cleaner.use(NetworkDriver(network), self._settings.config)

    def _on_training_end(self, end: End, words: str) -> None:
        self._training_ended = end
        self._cleaner.starts_each_episode = False
        self._cleaner.request(Request.STOP)
        self._cleaner.logbook.is_on = True
        ends_the_node = self._autostart == "training"
        if end is End.FINISHED:
            print(words, flush=True)
            self.finished = ends_the_node
        elif end is End.STOPPED:
            return
        elif not ends_the_node:
            self.get_logger().error(words)
        elif end is End.FAILED:
            raise UserError(words)
        else:
            raise SystemExit(f"error: policy: {words}")

    # Cleaning.

    def _start_cleaning(self, request: Request = Request.START) -> str:
        if self._training.worker and not self._shows_training():
            raise UserError("the trainer is driving the robot; call stop_training first")
        if (driver := self._cleaner.job.driver) and not self._cleaner.job.fault:  # a mended file is read again
            self._cleaner.use(driver, self._settings.config)  # the brake's parameters may have changed
        elif not self._training.worker:
            self._load()
        reply = self._cleaner.request(request)
        self._training_ended = None
        return reply

    def _return_to_dock(self) -> str:
        if self._training.worker:
            raise UserError("a run is in progress; call stop_training first")
        return self._cleaner.request(Request.DOCK)

    def _on_job_status(self, status: Status) -> None:
        if not self._shows_training():
            self._narrator.hear(status, self._cleaner.job.steps)
        elif status.ending:
            self._new_room.call_async(Trigger.Request())

    def _narrate(self) -> None:
        if not (self._training.worker or self._training_ended):
            job = self._cleaner.job
            self._narrator.speak(job.cleaning.tally if job.cleaning else NOTHING_SWEPT, job.steps)

    def _load(self) -> str:
        if self._training.worker:
            raise UserError("the run in progress supplies the policy; call stop_training first")
        name = self.get_parameter("policy.path").value
        if is_a_live_map(self.get_parameter("map").value):
            name = for_no_map(name)
        self._cleaner.use(load_driver(name), self._settings.config)
        return f"loaded {name}"

    def _save(self) -> str:
        name = self.get_parameter("policy.path").value
        driver, worker = self._cleaner.job.driver, self._training.worker
        if worker:
            worker.send("save")
        if not (driver and driver.network):
            raise UserError("there is no network to save yet; train or load one first")
        if is_outside(name):
            raise UserError(f"policy.path is {name!r}, which is not ours to overwrite; set it to a .safetensors file")
        if name and name.lower() not in BUILT_IN:
            save_policy(driver.network, Path(name).expanduser())
            return f"saved to {name}"
        if worker:
            return f"saving to {worker.folder.path}"
        raise UserError(f"policy.path is {name!r}, which is not a file; set it to the file to write")

    def _status(self) -> tuple[str, dict[str, Any]]:
        status = self._cleaner.job.status
        figures = {"job_state": status.state.value} | self._cleaner.figures()
        if self._training.worker:
            return "training", self._training.figures() | figures
        if self._training_ended and status.state is State.IDLE:
            return f"training {self._training_ended.value}", figures
        return status.reason, figures


NODE = PolicyNode
