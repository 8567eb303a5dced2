"""The whole job: logs in; a robot file, a picture and a summary out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sweeper_rl.config.load import changed, keys, save_config
from sweeper_rl.config.schema import Config, Intervals
from sweeper_rl.core.drive import rescaled, to_true
from sweeper_rl.errors import UserError
from sweeper_rl.identify.bag_file import is_bag
from sweeper_rl.identify.bag_log import read_bag
from sweeper_rl.identify.csv_log import read_csv
from sweeper_rl.identify.fit import SCALES, Fit, Parameter, fit_base
from sweeper_rl.identify.log import DriveLog, checked
from sweeper_rl.identify.pickup import fit_pickup
from sweeper_rl.identify.picture import draw_fit
from sweeper_rl.identify.response import IDEAL, LIMITS
from sweeper_rl.identify.windows import rms_errors


def read_log(path: Path, config: Config, pose_topic: str = "") -> DriveLog:
    if not path.exists():
        raise UserError(f"no log {path}; give a rosbag2 folder, a ROS 1 bag or a CSV")
    return checked(read_bag(path, config, pose_topic) if is_bag(path) else read_csv(path))


def identify(logs: Sequence[DriveLog], config: Config, out: Path) -> dict[str, Any]:
    """Write `out`, and a picture beside it."""
    track = config.robot.track
    picture = out.with_suffix(".png")
    fit = fit_base(logs, config)
    parameters = fit.parameters | fit_pickup(logs, config.robot)
    fitted = _applied(config, parameters, fit)
    defaults = keys(Config())
    notes = {}
    for name, value in keys(fitted).items():
        section, field = name.split(".")
        if section == "robot" or (section in ("base", "intervals", "safety") and value != defaults[name]):
            notes[name] = verdict(field, parameters[field]) if section == "robot" and field in parameters else ""
    out.parent.mkdir(parents=True, exist_ok=True)
    draw_fit(fit, track, picture)
    save_config(fitted, out, notes)
    return {
        "parameters": {name: parameter._asdict() for name, parameter in parameters.items()},
        "held_out": {"nominal": rms_errors(logs, IDEAL, track), "fitted": rms_errors(fit.logs, fit.values, track)},
        "references": {log.name: log.reference for log in logs},
        "notes": fit.notes,
        "robot_file": str(out),
        "picture": str(picture),
    }


def verdict(name: str, parameter: Parameter) -> str:
    if parameter.identifiable:
        return f"fitted: {parameter.low:.4g} to {parameter.high:.4g}"
    return "identifiable: false" + (f"; at least {parameter.low:.2g}" if name in LIMITS else "; nominal")


def _applied(config: Config, parameters: dict[str, Parameter], fit: Fit) -> Config:
    values = {name: x.value for name, x in parameters.items()}
    for name, value in rescaled(config.robot, *(values[name] for name in SCALES)).items():
        values[name] = min(values.get(name, value), value)
    values["max_speed"] = min(values["max_speed"], values["max_wheel_speed"])
    changes: dict[str, Any] = {f"robot.{name}": float(f"{value:.5g}") for name, value in values.items()}
    for name in Intervals.model_fields:
        found = parameters[name]
        if found.identifiable:
            changes[f"intervals.{name}"] = [float(f"{end:.5g}") for end in (found.low, found.high)]
    if "brush_width" in parameters:
        changes["robot.pickup_sensor"] = True
    fitted = changed(config, changes)
    # Odometry that follows the body rather than the commands must not be scaled again.
    gains = [fit.values["odom_speed"], fit.values["odom_turn"]]
    true_gains = to_true(fitted.robot).diagonal()
    follows_body = sum(abs(gains - true_gains)) + 0.02 < sum(abs(gain - 1) for gain in gains)
    return changed(fitted, {"base.odom_fused": config.base.odom_fused or bool(follows_body)})
