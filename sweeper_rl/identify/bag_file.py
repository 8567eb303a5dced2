"""Opening a ROS 1 bag, or a rosbag2 by its data files.

Recorders and `ros2 bag reindex` leave whole data files beside a metadata.yaml that is wrong, or beside none.
So that file says only which data files belong to the bag.
"""

import heapq
import re
import struct
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import apsw
import yaml
import zstandard
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from sweeper_rl.errors import UserError

METADATA = "metadata.yaml"
DATA_FILE = re.compile(r"(?P<plain>[^.].*(?P<storage>\.db3|\.mcap))(?P<packed>\.zstd?)?", re.IGNORECASE)
DAMAGE = (
    AnyReaderError,
    rosbag1.ReaderError,
    rosbag2.ReaderError,
    SerdeError,
    apsw.Error,
    zstandard.ZstdError,
    struct.error,
    EOFError,
    ValueError,
)


class Bag:
    """The messages of one or more open readers."""

    def __init__(self, readers: Sequence[Any], decode: Callable[[bytes, str], Any]) -> None:
        self._readers = [reader for reader in readers if reader.message_count]
        self._decode = decode
        self.connections = [connection for reader in self._readers for connection in reader.connections]

    @property
    def seconds(self) -> float:
        start = min((reader.start_time for reader in self._readers), default=0)
        end = max((reader.end_time for reader in self._readers), default=0)
        return (end - start) / 1e9

    def messages(self, topic: str) -> Iterator[tuple[float, Any]]:
        """Each with its time of arrival in seconds, in that order."""
        streams = []
        for reader in self._readers:
            connections = [x for x in reader.connections if x.topic == topic]
            if connections:  # given none, a reader yields every topic
                streams.append(reader.messages(connections))
        for connection, arrival, data in heapq.merge(*streams, key=lambda record: record[1]):
            yield arrival / 1e9, self._decode(data, connection.msgtype)


def is_bag(path: Path) -> bool:
    return (
        path.is_dir() or path.name == METADATA or path.suffix.lower() == ".bag" or bool(DATA_FILE.fullmatch(path.name))
    )


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """Damage that shows only while the block reads messages is reported in the same way."""
    try:
        with ExitStack() as stack:
            if path.is_file() and path.suffix.lower() == ".bag":
                yield _open_ros1(path, stack)
            else:
                yield _open_ros2(path, stack)
    except UserError:
        raise
    except DAMAGE as error:
        raise UserError(
            f"log {path} is cut off or damaged ({error!s:.90}); reindex it, or record again and stop with Ctrl-C"
        ) from None


def _open_ros1(path: Path, stack: ExitStack) -> Bag:
    link = _scratch(stack) / "log.bag"  # rosbags goes by the suffix, in lower case
    link.symlink_to(path.resolve())
    reader = stack.enter_context(AnyReader([link]))
    return Bag([reader], reader.deserialize)


def _open_ros2(path: Path, stack: ExitStack) -> Bag:
    source = path.parent if path.name == METADATA else path
    files = _data_files(source) if source.is_dir() else [source]
    scratch = _scratch(stack)
    readers = [stack.enter_context(rosbag2.Reader(_plain(file, scratch / str(k)))) for k, file in enumerate(files)]
    # Only standard messages are read, so a vendor's type that the bag defines badly does no harm.
    types = get_typestore(Stores.LATEST)
    unpacker = zstandard.ZstdDecompressor()

    def decode(data: bytes, kind: str) -> Any:
        if data[:4] == zstandard.FRAME_HEADER:  # recorded with `--compression-mode message`; CDR starts with 0
            data = unpacker.decompressobj().decompress(data)
        return types.deserialize_cdr(data, kind)

    return Bag(readers, decode)


def _scratch(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory()))


def _data_files(folder: Path) -> list[Path]:
    # While a file is being compressed both forms exist. The plain one sorts first, and is the whole one.
    present: dict[str, Path] = {}
    for file in sorted(folder.iterdir()):
        name = DATA_FILE.fullmatch(file.name)
        if name:
            present.setdefault(name["plain"], file)
    if not present:
        lacks = "no .db3 or .mcap file" if (folder / METADATA).exists() else f"no {METADATA} and no .db3 or .mcap file"
        raise UserError(f"log {folder} has {lacks}; give the bag's own folder, or a log file")
    listed = _listed_files(folder)
    if not present.keys() & listed:  # there is no list, or the files were renamed
        return list(present.values())
    missing = [name for name in listed if name not in present]
    if missing:
        raise UserError(f"log {folder} lacks {missing[0]}, which its {METADATA} lists; copy the whole bag again")
    return [present[name] for name in listed]


def _listed_files(folder: Path) -> list[str]:
    """By their names before compression."""
    try:
        metadata = yaml.safe_load((folder / METADATA).read_bytes())
        paths = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        names = [DATA_FILE.fullmatch(Path(path).name) for path in paths]
    except (FileNotFoundError, yaml.YAMLError, LookupError, TypeError):
        return []
    return list(dict.fromkeys(name["plain"] for name in names if name))


def _plain(file: Path, stem: Path) -> Path:
    """The file uncompressed, and under a plain name: SQLite would read a `#`, `?` or `%` as part of a URI."""
    name = DATA_FILE.fullmatch(file.name)
    assert name, "is_bag and _data_files let no other file through"
    plain = stem.with_suffix(name["storage"].lower())
    if name["packed"]:
        with file.open("rb") as packed, plain.open("wb") as unpacked:
            zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
    else:
        plain.symlink_to(file.resolve())
    return plain
