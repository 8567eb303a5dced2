"""The nodes of the stacks `deploy` and `calibrate`."""

import time
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from sweeper_rl.config.load import load_config
from sweeper_rl.errors import UserError
from sweeper_rl.files import ros_home
from sweeper_rl.ros.launch import first_job
from sweeper_rl.ros.launch.arguments import Arguments, is_a_live_map, read_start, typed
from sweeper_rl.ros.launch.common import checked_config, cleaning, config_files, give_places
from sweeper_rl.ros.launch.localizers import Localizer, choose_localizer, with_lifecycle_manager, write_map_for_nav2
from sweeper_rl.ros.launch.namespace import team_topic
from sweeper_rl.ros.launch.programs import Nodes, Parameters

if TYPE_CHECKING:
    from sweeper_rl.maps.floor import Floor

SAVE_SECONDS = 10.0
LEAST_ROOM = 0.6  # m around the body, for the calibration drive
LARGEST_CLEAR = 5  # m


def deploy(arguments: Arguments) -> Nodes:
    if is_a_live_map(arguments["map"]):
        return _deploy_with_no_map(arguments)
    if arguments["map_out"]:
        raise UserError("map_out:= is where a live map is saved; give map:=live, or leave it out")
    return _deploy_on_a_map(first_job.with_last_map(arguments))


def _deploy_with_no_map(arguments: Arguments) -> Nodes:
    first_job.check_arguments(arguments)
    files = config_files(arguments)
    config = checked_config(files)
    shared = files | {"map": arguments["map"], "use_sim_time": False}
    nodes = {
        **first_job.mapper_nodes(arguments, files, config),
        "reward_monitor": shared | {"map_out": str(first_job.new_map_folder(arguments))},
        "safety_gate": shared | _gate(arguments),
        "policy": shared | cleaning(arguments | {"map": ""}, config),
    }
    first_job.compile_apart(arguments)
    return nodes


def _deploy_on_a_map(arguments: Arguments) -> Nodes:
    from sweeper_rl.maps.floor import survey
    from sweeper_rl.maps.mapfile import read_map_file

    files = config_files(arguments)
    config = checked_config(files)
    start = read_start(arguments["start"])
    map_path = Path(arguments["map"]).expanduser().resolve()
    map_file = read_map_file(arguments["map"])
    map_file.warn()
    floor = survey(map_file.scene(), config.robot, start[:2] if start else None)

    shared = files | {"map": str(map_path), "use_sim_time": False}
    monitor = shared | {"save_every": SAVE_SECONDS}
    nav2 = with_lifecycle_manager({"map_server": {}, "amcl": {"use_sim_time": False, "set_initial_pose": False}})
    # Our own localiser takes the start as a parameter. The monitor gives it to any other, on `initialpose`.
    match choose_localizer(arguments, nav2):
        case Localizer.AMCL:
            nav2["map_server"]["yaml_filename"] = str(write_map_for_nav2(map_path, map_file))
            localizer_nodes = nav2
            monitor["start"] = arguments["start"]
        case Localizer.BUILTIN:
            localizer_nodes = {"localizer": shared | {"start": arguments["start"]}}
        case Localizer.EXTERNAL:
            localizer_nodes = {}
            monitor["start"] = arguments["start"]
    saved = _saved_coverage(arguments, map_path, floor)
    nodes = {
        **localizer_nodes,
        "reward_monitor": monitor | saved,
        "safety_gate": shared | _gate(arguments),
        "policy": shared | cleaning(arguments, config) | {"find_start": start is None},
    }
    nodes["policy"] |= {"job_file": f"{saved['coverage_file']}.job.json", "resume": saved["resume"]}
    if arguments["team"]:
        team_topic(arguments["team"], arguments["namespace"])  # refuses a bad name, and a robot without one
        nodes["policy"]["team"] = arguments["team"]
    give_places(nodes, arguments, config, start)
    return nodes


def calibrate(arguments: Arguments) -> Nodes:
    least_clear = load_config(arguments["config"], arguments["robot"]).robot.radius + LEAST_ROOM
    clear = typed(arguments, "clear", float)
    if not least_clear <= clear <= LARGEST_CLEAR:
        raise UserError(f"clear should be {least_clear:.2f} to {LARGEST_CLEAR} m, but is {clear}; correct it")
    out = Path(arguments["out"] or time.strftime("calibration-%Y%m%d-%H%M%S")).expanduser()
    if out.exists():
        raise UserError(f"{out} exists already; choose another `out`")
    files = config_files(arguments)
    return {"safety_gate": files | _gate(arguments), "calibrator": files | {"out": str(out), "clear": clear}}


def _saved_coverage(arguments: Arguments, map_path: Path, floor: "Floor") -> Parameters:
    """By default each robot has a file for each floor, so that an edited map starts afresh."""
    fingerprint = zlib.crc32(floor.bits.tobytes() + repr((floor.origin, arguments["namespace"])).encode())
    default = ros_home() / "sweeper_rl" / f"{map_path.stem}-{fingerprint:08x}.safetensors"
    saved = Path(arguments["coverage"] or default)
    return {"coverage_file": str(saved), "resume": typed(arguments, "resume", bool) and saved.expanduser().exists()}


def _gate(arguments: Arguments) -> Parameters:
    parameters: Parameters = {"check_clocks": True}
    if arguments["waive"]:
        config = load_config(arguments["config"], arguments["robot"], {"safety.waived": arguments["waive"]})
        parameters["safety.waived"] = ",".join(config.safety.waived)
    return parameters
