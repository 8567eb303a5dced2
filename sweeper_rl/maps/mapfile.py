"""ROS map files: a YAML and an image."""

import logging
import math
from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal, NamedTuple

import numpy as np
import yaml
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from scipy import ndimage

from sweeper_rl.config.section import Word
from sweeper_rl.core.geometry import compose
from sweeper_rl.core.types import Array, Bools, Pose
from sweeper_rl.errors import UserError
from sweeper_rl.files import read_yaml, replacing
from sweeper_rl.maps.live_map import FREE, OCCUPIED, LiveMap
from sweeper_rl.maps.scene import Scene

UNKNOWN_GREY = 205  # what map savers write for unexplored space
MAX_PIXELS = 64_000_000

log = logging.getLogger(__name__)


class MapHeader(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    image: str
    resolution: float = Field(ge=0.001, le=1)
    origin: Pose
    negate: bool
    occupied_thresh: float = Field(ge=0, le=1)
    free_thresh: float = Field(ge=0, le=1)
    mode: Annotated[Literal["trinary", "scale", "raw"], Word] = "trinary"


class MapFile(NamedTuple):
    free: Bools  # the image's [row, column], row 0 lowest
    resolution: float
    origin: Pose
    warnings: list[str]
    header: MapHeader  # with the whole path of the image that was read

    def scene(self) -> Scene:
        return upright_scene(self.free, self.resolution, self.origin)

    def warn(self) -> None:
        for text in self.warnings:
            log.warning("%s", text)


class MaskFile(NamedTuple):
    occupied: Bools  # the image's [row, column], row 0 lowest
    resolution: float
    origin: Pose
    image: Path


def load_map(path: str | Path, quiet: bool = False) -> Scene:
    found = read_map_file(path)
    if not quiet:
        found.warn()
    return found.scene()


def read_mask_file(path: Path) -> MaskFile:
    """The cells that Nav2 reads as occupied. Its keep-out filter forbids those, and lets the robot onto all others."""
    header = _read_header(path, "mask")
    image = _find_image(path, header.image, [])
    pixels = _read_image(image, path)[::-1]
    grey, alpha = pixels[..., 0], pixels[..., 1]
    if header.mode == "raw":
        return MaskFile(grey == 100, header.resolution, header.origin, image)
    is_occupied = _occupancies(header) >= np.float32(header.occupied_thresh)  # for each grey
    return MaskFile(is_occupied[grey] & (alpha == 255), header.resolution, header.origin, image)


def read_map_file(path: str | Path) -> MapFile:
    """The cells that Nav2 reads as free, less the grey of unexplored space."""
    path = Path(path).expanduser()
    warnings: list[str] = []
    header = _read_header(path, "map")
    image = _find_image(path, header.image, warnings)
    free = _free_pixels(_read_image(image, path), header, warnings)[::-1]
    if not free.any():
        raise UserError(f"map {path} has no free cell; check its free_thresh and negate")
    header = header.model_copy(update={"image": str(image.resolve())})
    return MapFile(free, header.resolution, header.origin, [f"map {path}: {text}" for text in warnings], header)


def _read_header(path: Path, kind: str) -> MapHeader:
    try:
        return MapHeader.model_validate(read_yaml(path, kind))
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        remedy = "write it as [x, y, yaw], with 0 for a yaw of nan" if name == "origin" else "correct that key"
        raise UserError(f"{kind} {path}: {name}: {first['msg'].lower()}; {remedy}") from None


def _find_image(path: Path, name: str, warnings: list[str]) -> Path:
    image_path = path.parent / name
    beside = path.parent / PureWindowsPath(name).name
    if not image_path.exists() and beside.exists():
        warnings.append(f"{name} does not exist, so the image beside the YAML is used")
        return beside
    return image_path


def _read_image(image_path: Path, path: Path) -> Array:
    """[row, column, grey and alpha]. `path` is the YAML that names it."""
    try:
        with Image.open(image_path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.mode.startswith("I"):  # Pillow would clip 16 bits rather than scale them
                return np.asarray(Image.fromarray((np.asarray(image) // 257).astype(np.uint8)).convert("LA"))
            return np.asarray(image.convert("LA"))
    except Image.DecompressionBombError:
        raise UserError(f"map image {image_path} has over {MAX_PIXELS:,} pixels; crop it") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise UserError(f"cannot read map image {image_path}: {error}; check `image` in {path}") from None


def _free_pixels(pixels: Array, header: MapHeader, warnings: list[str]) -> Bools:
    grey, alpha = pixels[..., 0], pixels[..., 1]
    if header.mode == "raw":
        return np.asarray(grey == 0)
    is_free = _occupancies(header) <= np.float32(header.free_thresh)  # for each grey
    if is_free[UNKNOWN_GREY] and (grey == UNKNOWN_GREY).any():
        warnings.append("Nav2 would read unexplored grey as free; it is not floor here. Set free_thresh 0.196")
    is_free[UNKNOWN_GREY] = False
    return np.asarray(is_free[grey] & (alpha == 255))


def _occupancies(header: MapHeader) -> Array:
    """For each grey."""
    shades = np.arange(256, dtype=np.float32) / 255
    return np.asarray(shades if header.negate else 1 - shades)


def upright_scene(free: Bools, resolution: float, origin: Pose) -> Scene:
    """A grid with any origin yaw, as a scene whose pixels follow the map frame's axes."""
    if origin[2] == 0:
        return Scene.from_grid(free, resolution, origin[:2])
    scene = Scene.from_grid(free, resolution, (0.0, 0.0))
    left, right, bottom, top = scene.extent
    x, y, _ = compose(origin, ((left + right) / 2, (bottom + top) / 2, 0.0))
    turned = ndimage.rotate(scene.free, -math.degrees(origin[2]), order=0)
    rows, columns = turned.shape
    return Scene.from_grid(turned, resolution, (x - columns * resolution / 2, y - rows * resolution / 2))


def save_map(scene: Scene, path: Path) -> None:
    """Write `path` and, beside it, a PNG of the same name."""
    known = LiveMap(np.where(scene.free, FREE, OCCUPIED), scene.resolution, scene.origin)
    save_live_map(known, path, path.with_suffix(".png"))


def save_live_map(live: LiveMap, path: Path, image: Path) -> None:
    """Unknown space is grey. The `image` must lie beside the YAML."""
    greys = np.select([live.free, live.occupied], [254, 0], UNKNOWN_GREY)
    with replacing(image) as scratch:
        Image.fromarray(greys[::-1].astype(np.uint8)).save(scratch, "PNG")
    header = MapHeader(
        image=image.name,
        resolution=live.resolution,
        origin=(*live.origin, 0.0),
        negate=False,
        occupied_thresh=0.65,
        free_thresh=0.196,
    )
    with replacing(path) as scratch:
        save_header(header, scratch)


def save_header(header: MapHeader, path: Path) -> None:
    values = header.model_dump(mode="json") | {"negate": int(header.negate)}
    path.write_text(yaml.safe_dump(values, sort_keys=False, allow_unicode=True), encoding="utf-8")
