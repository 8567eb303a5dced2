"""Training and inference, behind parameters and services."""

import shlex
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from sweeper_rl.config.load import changed
from sweeper_rl.config.parameters import POLICY_NODE
from sweeper_rl.config.schema import is_live
from sweeper_rl.core.kernel import use_threads
from sweeper_rl.drivers.catalogue import BUILT_IN, load_driver
from sweeper_rl.drivers.policy_file import Network, load_policy, save_policy
from sweeper_rl.errors import UserError
from sweeper_rl.report.doctor import Finding
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.messages import LATCHED
from sweeper_rl.ros.io.parameters import ConfigParameters
from sweeper_rl.ros.job.cleaner import Cleaner
from sweeper_rl.ros.nodes.base import SweeperNode
from sweeper_rl.ros.training.worker import Worker
from sweeper_rl.runs.folder import RunFolder, fresh_run_path

SECTIONS = "train", "grpo", "stopping", "policy"


class PolicyNode(SweeperNode):
    def __init__(self) -> None:
        super().__init__("policy")
        config = self.read_config()
        self._autostart = self.option("autostart", "", "`cleaning`, or `training`, after which the node exits")
        if self._autostart not in ("", "cleaning", "training"):
            raise UserError(f"autostart should be cleaning or training, but is {self._autostart!r}; correct it")
        for name, (default, description) in POLICY_NODE.items():
            self.declare_parameter(name, default, ParameterDescriptor(description=description))
        self._settings = ConfigParameters(self, config, SECTIONS, self._tell_worker, self._check_change)
        self._cleaner = Cleaner(self, self._settings.config, self._on_job_end)
        self._worker: Worker | None = None
        self._paused: RunFolder | None = None
        self._weights: dict[str, float] = {}
        self._findings: list[Finding] | None = None
        self._phase, self._progress, self._exported_at = "", dict[str, float](), 0
        self.create_subscription(Float64MultiArray, "reward_weights", self._on_weights, LATCHED)
        self._new_room = self.create_client(Trigger, "pybullet_bridge/reset")
        for name in ("start_training", "stop_training", "start_cleaning", "stop_cleaning", "save", "load"):
            self.offer(name, getattr(self, f"_{name}"))
        self.every(0.2, self._hear_worker)
        self.diagnose(self._status)
        self.diagnose(self._doctor, "doctor")

    def prepare(self) -> None:
        if self._autostart == "training":
            self._start_training()
        elif self._autostart == "cleaning":
            self._start_cleaning()
            self._cleaner.start_each_episode = True
        use_threads(1)
        self._cleaner.rehearse()

    def shut_down(self) -> None:
        self._cleaner.stop()
        if self._worker:
            self._worker.stop()
            self._worker.join()
            if self._worker.folder.checkpoint.exists():
                arguments = shlex.join([f"out:={self._worker.folder.path}", "resume:=true"])
                print(f"Stopped and saved. Carry on with: {arguments}", flush=True)

    def _check_change(self, name: str) -> None:
        if (self._worker or self._paused) and not is_live(name):
            raise UserError(f"{name} is fixed for the run in progress; set it before a run starts")

    def _tell_worker(self, changes: dict[str, Any]) -> None:
        if self._worker:
            self._worker.send("change", changes)

    def _on_weights(self, message: Float64MultiArray) -> None:
        self._weights = {f"reward.{name}": value for name, value in messages.read_named_numbers(message).items()}
        self._tell_worker(self._weights)

    def _start_training(self) -> str:
        if self._worker:
            raise UserError(f"training is already {self._phase}; wait for it to end, or call stop_training")
        self._settings.apply()
        out, resume = (self.get_parameter(name).value for name in ("train.out", "train.resume"))
        folder = self._paused or RunFolder(out or fresh_run_path())
        if not (resume := resume or folder is self._paused):
            folder.require_new()
        config = changed(self._settings.config, self._weights)
        self._cleaner.stop()
        self._findings = None
        self._worker, self._paused, self._phase = Worker(config, folder, resume, self.get_namespace()), None, "starting"
        self._cleaner.start_each_episode = self._cleaner.cleaning = self._shows_training()
        return f"{'resuming' if resume else 'training'} in {folder.path}"

    def _shows_training(self) -> bool:
        """Whether the newest policy drives the robot meanwhile. In lockstep, the trainer does."""
        return self._worker is not None and self._settings.config.train.world != "ros"

    def _stop_training(self) -> str:
        if not self._worker:
            raise UserError("nothing is training; call start_training first")
        self._worker.stop()
        self._phase = "stopping"
        return "saving a checkpoint; start_training will carry on from it"

    def _hear_worker(self) -> None:
        if not (worker := self._worker):
            return
        for kind, content in worker.news():
            if kind == "ready":
                worker.send("go")
            elif kind == "progress":
                self._phase, self._progress = "running" if self._phase == "starting" else self._phase, content
            elif kind == "findings":
                self._findings = content
            elif kind == "evaluating":
                self._phase = kind
            else:
                self._training_ended(worker.folder, kind, content)
                break
        self._take_newest(worker.folder.policy)

    def _take_newest(self, path: Path) -> None:
        if self._phase != "starting" and path.exists() and (stamp := path.stat().st_mtime_ns) != self._exported_at:
            self._exported_at = stamp
            self._cleaner.use(load_policy(path), self._settings.config)

    def _training_ended(self, folder: RunFolder, kind: str, content: str) -> None:
        self._worker, self._cleaner.start_each_episode = None, False
        self._cleaner.stop(f"training {kind}")
        if kind == "stopped":
            self._paused = folder if folder.checkpoint.exists() else None
        elif kind == "finished":
            print(content, flush=True)
            self.finished = self._autostart == "training"
        elif self._autostart == "training":
            raise UserError(content) if kind == "failed" else SystemExit(f"error: policy: {content}")
        else:
            self.get_logger().error(content)

    def _start_cleaning(self) -> str:
        if self._worker and not self._shows_training():
            raise UserError("the trainer is driving the robot; call stop_training first")
        if self._cleaner.driver is None and not self._worker:
            self._load()
        elif self._cleaner.driver:
            self._cleaner.use(self._cleaner.driver, self._settings.config)
        self._cleaner.start()
        return "cleaning"

    def _stop_cleaning(self) -> str:
        self._cleaner.stop()
        return "stopped"

    def _on_job_end(self, outcome: str) -> None:
        if self._shows_training():
            self._new_room.call_async(Trigger.Request())
        else:
            self.get_logger().info(outcome)

    def _load(self) -> str:
        if self._worker:
            raise UserError("the run in progress supplies the policy; call stop_training first")
        name = self.get_parameter("policy.path").value
        self._cleaner.use(load_driver(name), self._settings.config)
        return f"loaded {name}"

    def _save(self) -> str:
        name, network = self.get_parameter("policy.path").value, self._cleaner.driver
        if self._worker:
            self._worker.send("save")
        if not isinstance(network, Network):
            raise UserError("there is no network to save yet; train or load one first")
        if name and name.lower() not in BUILT_IN:
            save_policy(network, Path(name).expanduser())
            return f"saved to {name}"
        if self._worker:
            return f"saving to {self._worker.folder.path}"
        raise UserError(f"policy.path is {name!r}, which is not a file; set it to the file to write")

    def _status(self) -> tuple[str, dict[str, Any]]:
        state, figures = self._cleaner.status()
        if self._worker:
            return "training", {"phase": self._phase, "run": self._worker.folder.path} | self._progress | figures
        return state, figures

    def _doctor(self) -> tuple[str, dict[str, Any]]:
        """The findings on the latest run."""
        if not self._findings:
            return "too early to say" if self._findings is None else "no findings", {}
        kinds = ", ".join(dict.fromkeys(finding.kind for finding in self._findings))
        return kinds, {f"{finding.kind}: {finding.change}": finding for finding in self._findings}


NODE = PolicyNode
