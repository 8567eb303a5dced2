import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from sweeper_rl.config.schema import Policy, Robot
from sweeper_rl.drivers.catalogue import PRETRAINED
from sweeper_rl.drivers.policy_file import POLICY, Network, load_policy, save_policy
from sweeper_rl.errors import UserError


def test_a_fresh_process_acts_the_same_without_torch_or_pybullet():
    code = (
        "import sys; sys.modules.update(torch=None, pybullet=None, gymnasium=None); import numpy as np;"
        "from sweeper_rl import load_policy; p = load_policy(sys.argv[1]);"
        "print(p.act(np.random.default_rng(0).random((9, p.layers[0][0].shape[1]))).tolist())"
    )
    network = load_policy(PRETRAINED)
    expected = network.act(np.random.default_rng(0).random((9, network.layers[0][0].shape[1]))).tolist()
    assert subprocess.check_output([sys.executable, "-c", code, PRETRAINED], text=True).strip() == str(expected)
    assert PRETRAINED.stat().st_size < 3e6


@pytest.mark.parametrize(
    ("tensors", "metadata", "form", "cause"),
    [
        ({}, {"observation": '{"gaps": 16}'}, {}, "another observation layout"),
        ({}, {}, {"version": 99}, "format version 99"),
        ({}, {}, {"name": "other"}, "not a sweeper_rl policy"),
        ({"bias.0": np.full(1, np.nan, np.float32)}, {}, {}, "not finite"),
        ({"weight.1": np.zeros((3, 3), np.float32)}, {}, {}, "damaged"),
        ({"menu": np.zeros((3, 2), np.float32)}, {}, {}, "not actions"),
    ],
)
def test_a_wrong_file_is_refused_by_name(tmp_path, tensors, metadata, form, cause):
    save_policy(load_policy(PRETRAINED), tmp_path / "p")
    with POLICY.reading(tmp_path / "p") as (whole, marks):
        POLICY._replace(**form).write(tmp_path / "p", whole | tensors, marks | metadata)
    with pytest.raises(UserError, match=cause):
        load_policy(tmp_path / "p")


def test_a_file_names_the_parts_that_it_sees_and_their_order_counts(tmp_path):
    save_policy(load_policy(PRETRAINED), tmp_path / "p")
    with POLICY.reading(tmp_path / "p") as (tensors, metadata):
        gaps, speed, turn, *rest = json.loads(metadata["observation"]).items()
    assert (metadata["version"], gaps, speed, turn) == ("2", ("gaps", 32), ("speed", 1), ("turn", 1))
    POLICY.write(tmp_path / "p", tensors, metadata | {"observation": json.dumps(dict([gaps, turn, speed, *rest]))})
    with pytest.raises(UserError, match="another observation layout"):
        load_policy(tmp_path / "p")


def test_a_classic_policy_of_version_1_loads_if_its_parts_fit(tmp_path):
    layer = np.ones((2, 26), np.float32), np.zeros(2, np.float32)
    save_policy(Network(Policy(observation="classic"), Robot(), "relu", [layer], None), tmp_path / "new")

    def as_version_1(litter_size):
        parts = {"ranges": 16, "speed_turn_gyro_battery": 4, "litter_bearing_distance": litter_size}
        with POLICY.reading(tmp_path / "new") as (tensors, metadata):
            POLICY._replace(version=1).write(tmp_path / "old", tensors, metadata | {"observation": json.dumps(parts)})
        return load_policy(tmp_path / "old")

    assert as_version_1(6).outputs(np.ones(26)).tolist() == [26, 26]
    with pytest.raises(UserError, match="another observation layout"):
        as_version_1(8)


@pytest.mark.parametrize("damage", [lambda data: data[:-100], lambda data: b"", lambda data: data[:-999] + bytes(999)])
def test_damaged_bytes_are_refused(tmp_path, damage):
    (tmp_path / "p").write_bytes(damage(PRETRAINED.read_bytes()))
    with pytest.raises(UserError, match="damaged"):
        load_policy(tmp_path / "p")


@pytest.mark.parametrize("name", ["model.zip", "policy.safetensors"])
@pytest.mark.parametrize(("member", "what"), [("policy.pth", "a Stable-Baselines3 model"), ("m/data.pkl", "PyTorch")])
def test_another_librarys_model_is_named_and_not_called_damaged(tmp_path, name, member, what):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr(member, "weights")
    with pytest.raises(UserError, match=rf"{what}.*not a sweeper_rl policy; give the policy\.safetensors"):
        load_policy(tmp_path / name)


def test_a_file_of_another_kind_is_not_called_damaged():
    with pytest.raises(UserError, match="another kind of file, not a sweeper_rl policy"):
        load_policy(PRETRAINED.with_name("config.yaml"))
