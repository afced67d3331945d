"""ROS maps: an image, and a YAML file that places it. Values are those that Nav2 would load."""

import json
import math
import warnings
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, TypeAlias

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from trodden.motion.records import Points
from trodden.motion.tiles import Bounds
from trodden.runtime.config import Placement
from trodden.runtime.errors import TroddenError

Values: TypeAlias = NDArray[np.uint8]
Threshold = Annotated[float, Meta(ge=0, le=1)]

FREE, OCCUPIED, UNKNOWN = 0, 100, 255
WHITE = 255
MAX_YAML_BYTES = 16_384
MAX_PIXELS = 80_000_000


class RosMap(NamedTuple):
    values: Values  # FREE to OCCUPIED, or UNKNOWN; row 0 is the bottom one
    resolution: float
    origin: tuple[float, float]  # x and y of the bottom left corner
    notes: tuple[str, ...] = ()  # what the user should know about how it was read

    def centres(self, row: int) -> Points:
        """Where the pixels of one row are in the map frame."""
        pixels = np.arange(self.values.shape[1]) + complex(0.5, row + 0.5)
        return np.asarray(complex(*self.origin) + pixels * self.resolution)

    def as_pgm(self) -> bytes:
        rows, columns = self.values.shape
        return f"P5\n{columns} {rows}\n{WHITE}\n".encode() + self.values[::-1].tobytes()

    def as_yaml(self, image: str) -> str:
        """Only the raw mode lets a PGM hold both graded and unknown values."""
        origin = ", ".join(map(_decimal, self.origin))
        return (
            f"image: {json.dumps(image, ensure_ascii=False)}\nmode: raw\n"
            f"resolution: {_decimal(self.resolution)}\norigin: [{origin}, 0.0]\n"
            "negate: 0\noccupied_thresh: 1.0\nfree_thresh: 0.0\n"
        )


class _Description(Struct):
    image: Annotated[str, Meta(pattern=r"^[^\x00]+$")]
    resolution: Annotated[float, Meta(ge=1e-4, le=1e3)]
    origin: Placement
    occupied_thresh: Threshold
    free_thresh: Threshold
    negate: bool = False
    mode: Literal["trinary", "scale", "raw"] = "trinary"


def read_map(path: Path) -> tuple[RosMap, Path]:
    """The map that a YAML file describes, and the path of its image."""
    description = _read_description(path)
    image = path.parent / description.image
    shades, opaque = _read_image(image)
    values = _value_by_shade(description)[shades]
    values[~opaque] = UNKNOWN
    x, y, yaw = description.origin
    notes = (f"the origin's yaw of {yaw:g} is ignored, as Nav2 ignores it",) if yaw else ()
    return RosMap(values[::-1], description.resolution, (x, y), notes), image


def open_floor(bounds: Bounds) -> RosMap:
    """A map of free 1 m cells."""
    left, bottom = math.floor(bounds[0]), math.floor(bounds[1])
    columns, rows = math.ceil(bounds[2]) - left, math.ceil(bounds[3]) - bottom
    if rows * columns > MAX_PIXELS:
        raise TroddenError(
            f"a mask of {columns:,} by {rows:,} m would have over {MAX_PIXELS:,} pixels; "
            "choose a part with --map or --region"
        )
    return RosMap(np.full((rows, columns), FREE, np.uint8), 1.0, (float(left), float(bottom)))


def _read_description(path: Path) -> _Description:
    from ruamel.yaml import YAML  # an extra, which writing a map does not need
    from ruamel.yaml.error import YAMLError

    with path.open("rb") as file:
        text = file.read(MAX_YAML_BYTES + 1)
    try:
        if len(text) > MAX_YAML_BYTES:
            raise ValueError(f"it has over {MAX_YAML_BYTES} bytes")
        keys = YAML(typ="base").load(text)
        if isinstance(keys, dict) and "mode" in keys:
            keys["mode"] = str(keys["mode"]).lower()
        return msgspec.convert(keys, _Description, strict=False)
    except (YAMLError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).split())[:200]
        raise TroddenError(
            f"{path} does not describe a ROS map ({cause}); give the map's YAML file"
        ) from None


def _read_image(path: Path) -> tuple[Values, NDArray[np.bool_]]:
    """Each pixel's shade, and whether it is opaque."""
    from PIL import Image

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            image: Image.Image = Image.open(file)
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(f"it has over {MAX_PIXELS:,} pixels")
            if image.mode.startswith(("I", "F")):
                raise ValueError("it has over 8 bits to a shade")
            pixels = np.asarray(image.convert("LA"))
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise TroddenError(
                f"cannot read the map's image {path} ({error}); save it again as a PGM or a PNG"
            ) from None
    return pixels[..., 0], pixels[..., 1] == WHITE


def _value_by_shade(description: _Description) -> Values:
    shades = np.arange(WHITE + 1)
    if description.mode == "raw":
        return np.where(shades <= OCCUPIED, shades, UNKNOWN).astype(np.uint8)
    darkness = shades / WHITE if description.negate else 1 - shades / WHITE
    free, occupied = description.free_thresh, description.occupied_thresh
    graded = np.rint(np.interp(darkness, [free, occupied], [FREE, OCCUPIED]))
    between = graded if description.mode == "scale" else UNKNOWN
    values = np.select([darkness > occupied, darkness < free], [OCCUPIED, FREE], between)
    return values.astype(np.uint8)


def _decimal(value: float) -> str:
    """With no exponent, which some YAML readers would take for text."""
    return np.format_float_positional(value, trim="0")
