"""Policies, checkpoints and coverage are safetensors files with a kind, a version and a checksum. None holds code."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from sweeper_rl.core.types import Array
from sweeper_rl.errors import UserError
from sweeper_rl.files import check_version, replacing

DAMAGE = SafetensorError, zipfile.BadZipFile, OSError, LookupError, TypeError, ValueError, AttributeError, RuntimeError


class TensorFormat(NamedTuple):
    name: str
    version: int
    remedy: str  # for a file that is missing or damaged

    @property
    def kind(self) -> str:
        return f"sweeper_rl {self.name}"

    def write(self, path: Path, tensors: Mapping[str, Array], metadata: Mapping[str, str]) -> None:
        """Whole or not at all."""
        arrays = {name: np.require(array, requirements="C") for name, array in tensors.items()}
        marks = {"kind": self.kind, "version": str(self.version), "checksum": _checksum(arrays)}
        with replacing(path) as scratch:
            scratch.write_bytes(save(arrays, {**metadata, **marks}))

    @contextmanager
    def reading(self, path: Path) -> Iterator[tuple[dict[str, Array], dict[str, str]]]:
        """Yields tensors and metadata. Whatever the block fails to find or fit counts as damage too."""
        if not path.is_file():
            raise UserError(f"no {self.name} file {path}; {self.remedy}")
        try:
            other = _other_format(path)
            if other:
                raise UserError(f"{path} is {other}, not a sweeper_rl {self.name}; {self.remedy}")
            with safe_open(path, "numpy") as file:
                metadata = file.metadata() or {}
                if metadata.get("kind") != self.kind:
                    raise UserError(f"{path} is not a sweeper_rl {self.name}; {self.remedy}")
                check_version(metadata["version"], self.version, path)
                tensors = {name: file.get_tensor(name) for name in file.keys()}
            if metadata["checksum"] != _checksum(tensors):
                raise ValueError("its checksum is wrong")
            yield tensors, metadata
        except UserError:
            raise
        except DAMAGE as error:
            raise UserError(f"{self.name} {path} is damaged ({error!s:.80}); {self.remedy}") from None


def _other_format(path: Path) -> str:
    """What a file is that was never safetensors, and so is not damaged. Empty if it may have been."""
    with path.open("rb") as file:
        start = file.read(9)
    if start.startswith(b"PK\x03\x04") and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return "a Stable-Baselines3 model" if "policy.pth" in archive.namelist() else "a zip or PyTorch archive"
    has_header = start[8:] in (b"{", b"")  # eight bytes of length, then JSON, unless it is cut off sooner
    return "" if has_header or path.suffix == ".safetensors" else "another kind of file"


def _checksum(tensors: Mapping[str, Array]) -> str:
    """Most damage to a weight leaves a number that looks fine."""
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].tobytes(), checksum)
    return str(checksum)
