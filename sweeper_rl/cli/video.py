"""`sweeper video`."""

from argparse import Namespace

from sweeper_rl.cli.eval import read_home
from sweeper_rl.config.load import load_config
from sweeper_rl.core.kernel import use_threads
from sweeper_rl.core.teams import checked_size
from sweeper_rl.drivers.catalogue import fitted_to, load_driver, require_fit
from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.evaluation import Evaluation, score_episode
from sweeper_rl.evaluate.suites import suite_config
from sweeper_rl.maps.map_folder import is_map_folder, map_files
from sweeper_rl.report.video import write_video
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.runs.history import latest_config
from sweeper_rl.signals import StopRequest
from sweeper_rl.worlds.scenario_file import load_scenario


def run(arguments: Namespace) -> int:
    if not (arguments.run or arguments.policy):
        raise UserError("there is nothing to film; give a run folder or --policy")
    if min(arguments.episode, arguments.seed) < 0 or not (arguments.speed is None or 0.1 <= arguments.speed <= 1e4):
        raise UserError("--episode and --seed should be 0 or more, and --speed 0.1 to 10,000; correct them")
    if arguments.view == "camera" and arguments.world != "bullet":
        raise UserError("--view camera is PyBullet's; leave out --world")
    if is_map_folder(arguments.map or ""):
        raise UserError(f"a video is of one map, and {arguments.map} is a folder; give one of its YAML files")
    settings = arguments.config, arguments.robot, arguments.changes
    if arguments.run:
        folder = RunFolder(arguments.run)
        trained = latest_config(folder)
        driver = load_driver(arguments.policy or str(folder.policy))
        config = fitted_to(load_config(*settings, trained), driver)
        if trained.train.map and not arguments.map:
            arguments.map = next(iter(map_files(trained.train.map).values()))
    else:
        driver = load_driver(arguments.policy)
        config = suite_config("rooms", driver, *settings)
    suite = "homes" if arguments.map else "rooms"
    site, start, places, rooms = read_home(arguments, config, suite)
    require_fit(driver, site.scene if site else None, config.robot)
    scenario = load_scenario(arguments.scenario) if arguments.scenario else None
    spec = Evaluation(
        config, driver, arguments.out.parent, arguments.world, suite, site, start, arguments.seed,
        scenario=scenario, places=places, rooms=rooms, robots=checked_size(arguments.robots),
    )  # fmt: skip
    StopRequest(interrupts=True)
    use_threads(1)  # the other core encodes
    score = write_video(spec, arguments.episode, arguments.out, arguments.view, arguments.speed)
    verdict = "" if rooms else f"Episode {arguments.episode} scores {score:.0f}{_other_score(spec, arguments)}. "
    print(f"{verdict}Video: {arguments.out}")
    return 0


def _other_score(spec: Evaluation, arguments: Namespace) -> str:
    if arguments.once or spec.robots > 1 or not spec.has_a_trained_policy:
        return ""
    if spec.config.recovery.enabled:
        return f", and {score_episode(spec.alone(), arguments.episode)['score']:.0f} by the network alone"
    return f", and {score_episode(spec.with_recovery(), arguments.episode)['score']:.0f} with recovery"
