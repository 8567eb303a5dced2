import math
import re
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import zstandard
from drives import HEADER, csv_text, ordinary_drive
from hypothesis import given
from hypothesis import strategies as st
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from sweeper_rl.config.schema import Config
from sweeper_rl.errors import UserError
from sweeper_rl.identify.robot_file import read_log


def read(folder, text):
    (folder / "log.csv").write_bytes(text.encode())
    return read_log(folder / "log.csv", Config())


@given(
    st.sampled_from([",", ";", "\t", ", "]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.sampled_from(["", "\ufeff", "Drive of the 3rd, kitchen\n\n"]),
    st.permutations(HEADER),
    st.booleans(),
)
def test_a_csv_reads_the_same_however_it_was_saved(tmp_path_factory, separator, ending, title, columns, upper):
    text = csv_text(columns=columns).replace(",", separator)
    text = text.replace(".", ",") if separator == ";" else text
    log = read(
        tmp_path_factory.mktemp("log"),
        (title + (text.upper().replace("_", " ") if upper else text)).replace("\n", ending),
    )
    assert (log.commands == ordinary_drive()[:, :3]).all() and (log.poses[:, 1:3] == ordinary_drive()[:, 3:5]).all()


def test_an_empty_cell_is_no_sample(tmp_path):
    rows = ordinary_drive().copy()
    rows[1::2, 3:6] = math.nan
    log = read(tmp_path, csv_text(rows))
    assert (len(log.commands), len(log.poses)) == (600, 300)


def edited(columns, change, rows=slice(None)):
    table = ordinary_drive().copy()
    table[rows, columns] = change(table[rows, columns])
    return csv_text(table)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lambda: edited(slice(1, None), np.zeros_like), "no motion|no independent"),
        (lambda: edited([3, 4, 5], np.ones_like), "no motion"),
        (lambda: csv_text(columns=HEADER[:3] + HEADER[6:9]), "no independent reference"),
        (lambda: csv_text(columns=["t", "x", "y", "yaw"]), "neither commands nor odometry"),
        (lambda: csv_text(columns=HEADER[:5]), "no column yaw"),
        (lambda: edited(0, lambda t: t + 3600, slice(300, None)), "clock jumps by .* at line 302"),
        (lambda: edited(0, lambda t: t - 5, slice(300, None)), "clock jumps"),
        (lambda: csv_text() + "#REF!,1,1\n", "line 602: t is '#REF!'"),
        (lambda: csv_text() + "nan,1,1\n", "line 602: t is not finite"),
        (lambda: edited(5, np.degrees), "degrees"),
        (lambda: edited([3, 4], lambda x: 1000 * x), "millimetres"),
        (lambda: edited([4, 5], np.negative), "opposite way"),
        (lambda: csv_text()[:-40], "cut off in line 601"),
        (lambda: csv_text(ordinary_drive()[:50]), "4.9 s of driving"),
        (lambda: csv_text().replace("\n0.1,", "\nsoon,"), "line 3: t is 'soon'"),
        (lambda: "", "no header"),
    ],
)
def test_a_useless_log_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, text())


def write_bag(path, kind, jump=0, rows=slice(None), packed_messages=False):
    ros1 = kind == "ros1"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.LATEST)
    writer = (
        rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[kind])
    )

    if packed_messages:
        writer.set_compression(rosbag2.CompressionMode.MESSAGE, rosbag2.CompressionFormat.ZSTD)

    def make(name, *fields):
        return store.types[name.replace("/", "/msg/") if "/" in name else f"geometry_msgs/msg/{name}"](*fields)

    with writer:
        topics = {"/r/cmd_vel": "Twist", "/mocap/pose": "PoseStamped"}
        links = [writer.add_connection(x, f"geometry_msgs/msg/{name}", typestore=store) for x, name in topics.items()]
        for t, speed, turn, x, y, yaw in ordinary_drive()[rows, :6].tolist():
            now = round((100 + t) * 1e9)
            stamp = make("builtin_interfaces/Time", *divmod(now + 10**9 * jump * (t > 30), 10**9))
            pose = make("Pose", make("Point", x, y, 0), make("Quaternion", 0, 0, math.sin(yaw / 2), math.cos(yaw / 2)))
            command = make("Twist", make("Vector3", speed, 0, 0), make("Vector3", 0, 0, turn))
            measured = make("PoseStamped", make("std_msgs/Header", *[0] * ros1, stamp, "map"), pose)
            for link, message in zip(links, (command, measured), strict=True):
                writer.write(link, now, (store.serialize_ros1 if ros1 else store.serialize_cdr)(message, link.msgtype))


@pytest.mark.parametrize("kind", ["SQLITE3", "MCAP", "ros1"])
def test_a_bag_reads_as_its_csv_and_is_refused_when_cut_off(tmp_path, kind):
    path = tmp_path / ("drive.bag" if kind == "ros1" else "drive")
    write_bag(path, kind)
    bag, plain = read_log(path, Config()), read(tmp_path, csv_text())
    assert bag.commands - (100, 0, 0) == pytest.approx(plain.commands, abs=1e-6)
    assert bag.poses[:, 1:] == pytest.approx(plain.poses[:, 1:], abs=1e-6)
    data = path if path.is_file() else next(path.glob("drive*"))
    data.write_bytes(data.read_bytes()[: data.stat().st_size // 2])
    with pytest.raises(UserError, match="cut off"):
        read_log(path, Config())


def test_a_bag_whose_clock_jumps_is_refused(tmp_path):
    write_bag(tmp_path / "drive", "MCAP", jump=40)
    with pytest.raises(UserError, match="clock of /mocap/pose jumps"):
        read_log(tmp_path / "drive", Config())


def data_file(bag):
    return next(bag.glob("drive*"))


def without_storage_name(bag):
    metadata = bag / "metadata.yaml"
    metadata.write_text(re.sub(r"storage_identifier: \w+", 'storage_identifier: ""', metadata.read_text()))
    return bag


def without_metadata(bag):
    (bag / "metadata.yaml").unlink()
    return bag


def with_empty_metadata(bag):
    (bag / "metadata.yaml").write_text("")
    return bag / "metadata.yaml"


def compressed(bag):
    for plain in list(without_metadata(bag).iterdir()):
        plain.with_name(f"{plain.name}.zstd").write_bytes(zstandard.compress(plain.read_bytes()))
        plain.unlink()
    return bag


def compressed_file_alone(bag):
    return data_file(compressed(bag))


def beside_a_copy(bag):
    shutil.copy(data_file(bag), bag / f"copy{data_file(bag).suffix}")
    return bag


def with_its_file_renamed(bag):
    data_file(bag).rename(bag / f"kitchen{data_file(bag).suffix}")
    return bag


def oddly_named(bag):
    return bag.rename(bag.with_name("run #2 at 50%25?.bag"))


def reads_as_plain(path, tmp_path):
    write_bag(tmp_path / "plain", "SQLITE3")
    log, plain = read_log(path, Config()), read_log(tmp_path / "plain", Config())
    return np.array_equal(log.commands, plain.commands) and np.array_equal(log.poses, plain.poses)


@pytest.mark.parametrize("kind", ["SQLITE3", "MCAP"])
@pytest.mark.parametrize(
    "change",
    [
        without_storage_name,
        without_metadata,
        with_empty_metadata,
        compressed,
        compressed_file_alone,
        beside_a_copy,
        with_its_file_renamed,
        oddly_named,
    ],
)
def test_a_whole_bag_reads_however_it_was_left(tmp_path, kind, change):
    write_bag(tmp_path / "drive", kind)
    assert reads_as_plain(change(tmp_path / "drive"), tmp_path)


def test_compressed_messages_read_without_metadata(tmp_path):
    write_bag(tmp_path / "drive", "SQLITE3", packed_messages=True)
    assert reads_as_plain(without_metadata(tmp_path / "drive"), tmp_path)


def test_a_type_that_the_bag_defines_badly_does_no_harm(tmp_path):
    write_bag(tmp_path / "drive", "SQLITE3")
    with closing(sqlite3.connect(data_file(tmp_path / "drive"))) as database, database:
        database.execute("UPDATE message_definitions SET encoded_message_definition = 'vendor/Missing part'")
    assert reads_as_plain(tmp_path / "drive", tmp_path)


def test_a_split_bag_is_read_in_order_and_a_missing_part_is_named(tmp_path):
    (bag := tmp_path / "drive").mkdir()
    for name, rows in (("drive_9", slice(300)), ("drive_10", slice(300, None))):
        write_bag(tmp_path / name, "SQLITE3", rows=rows)
        data_file(tmp_path / name).rename(bag / f"{name}.db3")
    (bag / "metadata.yaml").write_text(
        "rosbag2_bagfile_information: {relative_file_paths: [drive_9.db3, drive_11.db3]}"
    )
    with pytest.raises(UserError, match=r"lacks drive_11\.db3"):
        read_log(bag, Config())
    assert reads_as_plain(compressed(bag), tmp_path)


@pytest.mark.parametrize("kind", ["SQLITE3", "MCAP"])
def test_a_compressed_bag_that_is_cut_off_is_refused(tmp_path, kind):
    write_bag(tmp_path / "drive", kind)
    packed = compressed_file_alone(tmp_path / "drive")
    packed.write_bytes(packed.read_bytes()[:-100])
    with pytest.raises(UserError, match="cut off"):
        read_log(packed, Config())
