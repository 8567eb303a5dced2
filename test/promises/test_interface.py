"""Every name that a release offers. A new one is added to interface.txt; no line there is ever changed or removed."""

import argparse
import inspect
from pathlib import Path

import gymnasium
from gymnasium.envs.registration import load_env_creator
from helpers import config_with
from rcl_interfaces.srv import ListParameters
from ros_harness import NODE

import sweeper_rl
from sweeper_rl.cli.main import _parser
from sweeper_rl.config.load import keys
from sweeper_rl.config.schema import Config, is_live
from sweeper_rl.dashboard.api import Api
from sweeper_rl.drivers.catalogue import BUILT_IN, PRETRAINED
from sweeper_rl.files import share
from sweeper_rl.ros.launch.stacks import STACKS
from sweeper_rl.task.user_terms import Terms

NODES = "pybullet_bridge", "localizer", "mapper", "reward_monitor", "policy", "safety_gate", "calibrator", "dashboard"
NAMESPACES = {"mapper": "/alone"}  # beside the bridge's map it would stay silent
OF_ANY_NODE = "parameter", "rosout", "type_description", "use_sim_time"
BRIDGES_STATIC_TF = "pybullet_bridge", "subscriber", "/tf_static"  # like /tf, heard only until amcl_pose speaks


def arguments(title, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        yield f"python {title} {place} {parameter.name}{' optional' * (parameter.default is not parameter.empty)}"


def python(folder):
    yield from arguments("load_policy", sweeper_rl.load_policy)
    yield from arguments("load_policy().act", sweeper_rl.load_policy(PRETRAINED).act)
    yield from arguments("make_sb3_env", sweeper_rl.make_sb3_env)
    yield from arguments("make_team_env", sweeper_rl.make_team_env)
    yield from arguments("observation_parts", sweeper_rl.observation_parts)
    for name, spec in gymnasium.registry.items():
        for form in ("entry_point", "vector_entry_point") * name.startswith("Sweeper"):
            if getattr(spec, form):
                yield from arguments(f"{name} {form}", load_env_creator(getattr(spec, form)))
    (folder / "t.py").write_text(
        f"def spy(step):\n    open(r'{folder}/seen', 'w').write(' '.join(vars(step)))\n    return step.x"
    )
    Terms(config_with({"task.terms": str(folder / "t.py"), "reward.spy": 0}))
    yield from (f"python step.{name}" for name in (folder / "seen").read_text().split())


def command_line():
    (commands,) = (x for x in _parser()._actions if isinstance(x, argparse._SubParsersAction))
    for command, parser in commands.choices.items():
        for action in parser._actions[1:]:
            line = f"sweeper {command} {''.join(action.option_strings) or action.dest.upper()}"
            yield (
                line
                + f" x{action.nargs}" * (action.nargs is not None)
                + " required" * (action.required and action.nargs != "*")
            )
            yield from (f"{line} {choice}" for choice in action.choices or ())
    yield from (f"policy {name}" for name in BUILT_IN)
    yield from (f"{path.parent.name} {path.stem}" for path in share("config").glob("[pr][ro]*ts/*.yaml"))
    yield from (f"key {name}" + " live" * is_live(name) for name in keys(Config()))
    for stack, table in STACKS.items():
        assert share("launch", f"{stack}.launch.py").exists()
        yield from (f"launch {stack} {name}" + " required" * x.needed for name, x in table.items())


def routes():
    for route in Api(None).routes():
        start, _, choice = route.path.partition("{word:")
        for word in choice.strip("(?:)}").split("|"):
            yield f"route {route.method} {start}{word}"


def graph(ros):
    for name in NODES:
        namespace = NAMESPACES.get(name, "")
        names = ros.call(f"{namespace}/{name}/list_parameters", ListParameters).result.names
        yield from (f"node {name} parameter {x}" for x in names if not any(word in x for word in OF_ANY_NODE))
        for role in ("publisher", "subscriber", "service"):
            for full_name, (kind,) in getattr(ros.node, f"get_{role}_names_and_types_by_node")(name, namespace or "/"):
                topic = full_name.removeprefix(namespace)
                comes_and_goes = (role, topic) == ("subscriber", "/tf") or (name, role, topic) == BRIDGES_STATIC_TF
                if not (comes_and_goes or any(word in topic for word in OF_ANY_NODE)):
                    yield f"node {name} {role} {topic} {kind}"


def test_the_interface_is_what_was_promised(ros):
    for name in NODES:
        if name in NAMESPACES:
            ros.start(*NODE, name, "--ros-args", "-r", f"__ns:={NAMESPACES[name]}")
        else:
            ros.start_node(name, *{"calibrator": ["out:=bag"], "dashboard": ["web:=off"]}.get(name, []))
    ros.until(lambda: ros.node.count_publishers("/alone/mapper_lost"))
    promised = set((Path(__file__).parent / "interface.txt").read_text().splitlines())
    offered = {*python(ros.folder), *command_line(), *routes()}
    for _ in range(20):  # discovery may lag behind a node's first answer
        offered |= set(graph(ros))
        if promised <= offered:
            break
    (ros.folder / "offered.txt").write_text("".join(f"{line}\n" for line in sorted(offered)))
    assert not promised - offered, "a released name is gone"
    assert not offered - promised, f"add these to interface.txt; all are in {ros.folder}/offered.txt"
