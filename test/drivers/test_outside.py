"""A user's callable, ONNX file or Stable-Baselines3 model as a driver, and our networks as ONNX."""

import json
import pickle
from dataclasses import replace

import numpy as np
import onnx
import pytest
from helpers import QUIET, box_scene, config_with, run_job
from onnx import TensorProto, helper, numpy_helper

from sweeper_rl.config.load import load_config
from sweeper_rl.core.onnx_graph import OnnxGraph
from sweeper_rl.drivers.catalogue import BEST, PRETRAINED, driver_config, fitted_to, load_driver
from sweeper_rl.drivers.export import export_onnx
from sweeper_rl.drivers.policy_file import Network, load_policy
from sweeper_rl.drivers.protocol import DriverFault
from sweeper_rl.errors import UserError
from sweeper_rl.mission.status import State
from sweeper_rl.safety.gate import STOP
from sweeper_rl.task.observation import observation_size

SMALL_ROOM = box_scene(2, 2), (1.0, 1.0, 0.0)
FAILS_LATER = """import numpy as np
calls = []
def act(observations):
    calls.append(1)
    if len(calls) < 5:
        return np.array([[1.0, 0.0]])
    return {}
"""


def gaussian_network():
    random = np.random.default_rng(0)
    shapes = (8, 26), (2, 8)
    layers = [(random.normal(size=shape).astype("f4"), random.normal(size=shape[0]).astype("f4")) for shape in shapes]
    config = load_config("classic")
    return Network(config.policy, config.robot, "tanh", layers, None, spread=np.array([0.1, 0.3], "f4"))


def linear_onnx(path, features, outputs=2):
    """As another tool would write it: with none of our metadata."""
    table = lambda name, width: helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, width])  # noqa: E731
    weight = numpy_helper.from_array(np.zeros((features, outputs), "f4"), "w")
    node = helper.make_node("MatMul", ["x", "w"], ["y"])
    graph = helper.make_graph([node], "g", [table("x", features)], [table("y", outputs)], [weight])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return str(path)


@pytest.mark.parametrize("make", [lambda: load_policy(BEST), lambda: load_policy(PRETRAINED), gaussian_network])
def test_an_exported_network_gives_the_same_actions_and_names_its_inputs(tmp_path, make):
    network = make()
    export_onnx(network, tmp_path / "p.onnx")
    graph = OnnxGraph(str(tmp_path / "p.onnx"))
    observations = np.random.default_rng(0).uniform(-1, 1, (500, observation_size(network.settings))).astype("f4")
    assert graph(observations) == pytest.approx(network.act(observations), abs=1e-5)
    names = json.loads(graph.metadata["observation_names"])
    assert len(set(names)) == graph.features and names.index("speed") in (16, 32)
    config = driver_config(load_driver(str(tmp_path / "p.onnx")), None, None, {})
    assert (config.policy, config.robot) == (network.settings, network.robot)


def test_the_network_drives_the_same_path_as_a_file_as_onnx_and_as_a_callable(tmp_path):
    export_onnx(load_policy(BEST), tmp_path / "p.ONNX")
    (tmp_path / "neighbour_of_mine.py").write_text(f"PATH = {str(BEST)!r}")
    code = "import sweeper_rl, neighbour_of_mine as n\nact = sweeper_rl.load_policy(n.PATH).act"
    (tmp_path / "a: b.py").write_text(code)
    names = "pretrained", f"{tmp_path}/p.ONNX", f"{tmp_path}/a: b.py:act"
    drivers = [pickle.loads(pickle.dumps(load_driver(name))) for name in names]  # as an evaluation's workers get them
    ours, *others = (run_job(driver, "twin", QUIET, *SMALL_ROOM) for driver in drivers)
    assert ours[0].ending == "finished"
    for _, path in others:
        assert path == pytest.approx(ours[1], abs=1e-4)


@pytest.mark.parametrize(
    ("returned", "words"),
    [
        ("1 / 0", "raises ZeroDivisionError on line 7"),
        ("exit(3)", "raises SystemExit on line 7"),
        ("np.array([[np.nan, 0]])", "defined on line 3, returns NaN"),
        ("np.zeros(2)", r"defined on line 3, returns the shape \(2,\), not \(1, 2\)"),
        ("None", "returns a NoneType"),
        ("'left'", "returns a str"),
    ],
)
def test_a_faulty_callable_stops_the_robot_and_is_named(tmp_path, returned, words):
    (tmp_path / "mine.py").write_text(FAILS_LATER.format(returned))
    commands, jobs = [], []

    def watch(run):
        if not jobs:
            jobs.append(run.job)
            update = run.job.update
            run.job.update = lambda readings: commands.append(update(readings)) or commands[-1]

    with pytest.raises(DriverFault, match=rf"mine\.py:act.*{words}"):
        run_job(load_driver(f"{tmp_path}/mine.py:act"), "twin", QUIET, each=watch)
    assert commands[-2].speed > 0 and commands[-1] == STOP
    assert jobs[0].status.state is State.ERROR and "mine.py:act" in jobs[0].status.reason


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.py", "", r"write it as .*a\.py:NAME"),
        ("a.py:acts", "def act(x): ...", "did you mean act"),
        ("a.py:act", "\nimport not_installed", "ModuleNotFoundError on line 2"),
        ("a.py:act", "def act(:", "SyntaxError.*line 1"),
        ("a.py:A", "class A: ...", "give it a __call__"),
        ("a.onnx", "text", "is no ONNX policy"),
        ("a.zip", "text", "is no zip archive"),
    ],
)
def test_a_file_that_cannot_be_loaded_is_refused(tmp_path, name, content, words):
    (tmp_path / name.partition(":")[0]).write_text(content)
    with pytest.raises(UserError, match=words):
        load_driver(str(tmp_path / name))


def test_the_size_of_a_strangers_input_chooses_the_observation_or_is_refused(tmp_path):
    classic = load_driver(linear_onnx(tmp_path / "classic.onnx", 26))
    assert driver_config(classic, None, None, {}).policy == load_config("classic").policy
    assert driver_config(classic, "classic_tuned", None, {}).policy == load_config("classic_tuned").policy
    assert fitted_to(config_with(), classic).policy == load_config("classic").policy  # as a node has it
    with pytest.raises(UserError, match=r"classic\.onnx takes the observation `classic` of 26 .* gives `map`"):
        driver_config(classic, "map", None, {})
    with pytest.raises(UserError, match=r"odd\.onnx takes an unknown observation of 7 "):
        fitted_to(config_with(), load_driver(linear_onnx(tmp_path / "odd.onnx", 7)))


def test_an_export_for_another_layout_is_refused(tmp_path):
    export_onnx(load_policy(BEST), tmp_path / "p.onnx")
    model = onnx.load(tmp_path / "p.onnx")
    (layout,) = (entry for entry in model.metadata_props if entry.key == "observation")
    layout.value = layout.value.replace("veer", "tilt")
    onnx.save(model, tmp_path / "p.onnx")
    with pytest.raises(UserError, match=r"p\.onnx was made for another observation"):
        load_driver(str(tmp_path / "p.onnx"))


def test_drawn_actions_follow_the_policy():
    random = np.random.default_rng(0)
    still = replace(gaussian_network(), layers=[(np.zeros((2, 26), "f4"), np.zeros(2, "f4"))])
    assert still.draw(np.zeros((4000, 26)), random).std(axis=0) == pytest.approx([0.1, 0.3], rel=0.05)
    layers = [(np.zeros((2, 26), "f4"), np.log([1, 3]).astype("f4"))]
    with_menu = replace(still, layers=layers, menu=np.array([[0, 0], [1, 0]], "f4"))
    assert with_menu.draw(np.zeros((4000, 26)), random)[:, 0].mean() == pytest.approx(0.75, abs=0.03)
