"""The configuration file. docs/configuration.md explains each key."""

import difflib
import os
import re
import tomllib
import zoneinfo
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import MAX_NAME_LENGTH
from trodden.runtime.protocol.queries import Coordinate

MAX_PUBLISHED_STEPS = 100
MAX_SCANNERS = 16

Placement = tuple[Coordinate, Coordinate, Coordinate]  # x, y, heading
Endpoint = Annotated[str, Meta(pattern=r"^(tcp://.+:\d+|ipc://.+)$")]
Name = Annotated[str, Meta(min_length=1)]


class Section(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class ScannerConfig(Section, frozen=True):
    name: Annotated[str, Meta(max_length=MAX_NAME_LENGTH)] = ""
    source: Literal["lms2xx", "zmq"] = "lms2xx"
    port: Name = "/dev/ttyUSB0"
    baud: Literal[9600, 19200, 38400, 500000] = 38400
    mount: Placement = (0.0, 0.0, 0.0)
    time_offset: Annotated[float, Meta(ge=-60, le=60)] = 0.0
    upside_down: bool = False
    endpoint: Endpoint = "tcp://127.0.0.1:7473"
    field_degrees: Literal[100, 180] = 180
    step_degrees: float = 0.5
    unit: Literal["cm", "mm"] | None = None
    measuring_mode: Literal[0, 1, 2, 3, 4, 5, 6, 15] | None = None

    def __post_init__(self) -> None:
        if self.step_degrees not in (1, 0.5, 0.25):
            raise ValueError("step_degrees must be 1, 0.5 or 0.25")
        if self.step_degrees == 0.25 and self.field_degrees != 100:
            raise ValueError("step_degrees = 0.25 needs field_degrees = 100")

    @property
    def address(self) -> str:
        """Where its scans come in."""
        return self.endpoint if self.source == "zmq" else self.port


class LocalisationConfig(Section, frozen=True):
    source: Literal["fixed", "zmq", "tf", "scans"]
    pose: Placement = (0.0, 0.0, 0.0)
    endpoint: Endpoint = "tcp://127.0.0.1:7472"
    max_pose_age: Annotated[float, Meta(gt=0, le=10)] = 0.5
    max_sigma: Annotated[float, Meta(gt=0)] = 0.5


class TrackerConfig(Section, frozen=True):
    max_range: Annotated[float, Meta(ge=1, le=80)] = 30.0
    body: tuple[tuple[Coordinate, Coordinate], ...] = ()

    def __post_init__(self) -> None:
        if len(self.body) in (1, 2):
            raise ValueError("body needs at least three corners")


class ModelConfig(Section, frozen=True):
    path: Name = "model.db"
    frame: Name = "map"
    map: Name | None = None
    # A model keeps its own limit and zone unless they are named here.
    max_samples: Annotated[int, Meta(ge=1_000, le=10_000_000)] | None = None
    time_zone: Name | None = None

    def __post_init__(self) -> None:
        try:
            zoneinfo.ZoneInfo(self.time_zone or "UTC")
        except (KeyError, ValueError, OSError):
            raise ValueError(f"time_zone {self.time_zone!r} is no name like Asia/Tokyo") from None


class ForecastsConfig(Section, frozen=True):
    rate: Annotated[float, Meta(ge=0.1, le=50)] = 5.0
    horizon: Annotated[float, Meta(gt=0, le=30)] = 4.8
    step: Annotated[float, Meta(ge=0.01, le=30)] = 0.4

    def __post_init__(self) -> None:
        if not 1 <= round(self.horizon / self.step, 6) <= MAX_PUBLISHED_STEPS:
            raise ValueError(f"horizon / step must be from 1 to {MAX_PUBLISHED_STEPS}")


class FleetConfig(Section, frozen=True):
    folder: Name | None = None


class ClientsConfig(Section, frozen=True):
    publish: Endpoint = "tcp://127.0.0.1:7470"
    query: Endpoint = "tcp://127.0.0.1:7471"


class SecurityConfig(Section, frozen=True):
    secret_key: Name | None = None
    allowed_keys: tuple[Name, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.secret_key) != bool(self.allowed_keys):
            raise ValueError("secret_key and allowed_keys must be set together")


class LogConfig(Section, frozen=True):
    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["text", "json"] = "text"


Scanners = Annotated[tuple[ScannerConfig, ...], Meta(min_length=1, max_length=MAX_SCANNERS)]


class Config(Section, frozen=True):
    localisation: LocalisationConfig
    scanner: ScannerConfig | Scanners = field(default_factory=ScannerConfig)
    tracker: TrackerConfig = field(default_factory=TrackerConfig)
    model: ModelConfig = field(default_factory=ModelConfig)
    forecasts: ForecastsConfig = field(default_factory=ForecastsConfig)
    fleet: FleetConfig = field(default_factory=FleetConfig)
    clients: ClientsConfig = field(default_factory=ClientsConfig)
    security: SecurityConfig = field(default_factory=SecurityConfig)
    log: LogConfig = field(default_factory=LogConfig)

    def __post_init__(self) -> None:
        names = [scanner.name for scanner in self.scanners]
        if len(names) > 1 and len(set(names) - {""}) < len(names):
            raise ValueError("give each [[scanner]] a name of its own")
        ports = [scanner.port for scanner in self.scanners if scanner.source == "lms2xx"]
        if len(set(ports)) < len(ports):
            raise ValueError('give each [[scanner]] a port of its own, or source = "zmq"')

    @property
    def own_frame(self) -> bool:
        """Whether tracks are in a frame of the tracker's own, which no map is tied to."""
        return self.localisation.source == "scans"

    @property
    def frame(self) -> str:
        """The name of the frame that live tracks are in."""
        return "scans" if self.own_frame else self.model.frame

    @property
    def scanners(self) -> tuple[ScannerConfig, ...]:
        """The one `[scanner]`, or every `[[scanner]]`."""
        return self.scanner if isinstance(self.scanner, tuple) else (self.scanner,)

    @property
    def takes_clouds(self) -> bool:
        """Whether a point cloud could arrive: only over ZeroMQ."""
        return any(scanner.source == "zmq" for scanner in self.scanners)

    @property
    def set_up(self) -> dict[str, Any]:
        """What `status` says of it."""
        return {
            "frame": self.frame,
            "own_frame": self.own_frame,
            "fixed": self.localisation.source == "fixed",
            "scanners": [
                {"name": scanner.name, "source": scanner.source, "mount": list(scanner.mount)}
                for scanner in self.scanners
            ],
            "mount": list(self.scanners[0].mount),
        }


def load_config(path: Path, *, live: bool = True) -> Config:
    """Read and check a file. Paths in it are taken from the file's own folder.

    Only a `live` service needs `localisation.source`: a recording brings its own poses.
    """
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise TroddenError(f"{path} is not valid TOML: {error}; correct it") from None
    try:
        _refuse_unknown_keys(table, Config, "")
        if isinstance(localisation := table.setdefault("localisation", {}), dict) and not live:
            localisation.setdefault("source", "scans")
        config = msgspec.convert(table, Config)
    except msgspec.ValidationError as error:
        cause = str(error).replace(" - at `$.", " in `")
        raise TroddenError(f"{path}: {cause}; {_remedy(cause)}") from None
    return _with_paths_from(path.absolute().parent, config)


def _sections() -> dict[str, type[Section]]:
    kinds = {entry.name: entry.type for entry in msgspec.structs.fields(Config)}
    return kinds | {"scanner": ScannerConfig}


def _refuse_unknown_keys(table: dict[str, Any], section: type[Section], prefix: str) -> None:
    known = [entry.name for entry in msgspec.structs.fields(section)]
    for key, value in table.items():
        if key not in known:
            guesses = difflib.get_close_matches(key, known, n=1)
            hint = f"did you mean `{guesses[0]}`?" if guesses else f"use {', '.join(known)}"
            raise msgspec.ValidationError(f"unknown key `{prefix}{key}` ({hint})")
        for inner in value if isinstance(value, list) else [value]:
            if not prefix and isinstance(inner, dict):
                _refuse_unknown_keys(inner, _sections()[key], f"{key}.")


def _remedy(cause: str) -> str:
    """Name the allowed values, where the key that `cause` blames has a list of them."""
    if "missing required field `source`" in cause:
        cause = "in `localisation.source`"
    cause = re.sub(r"\[\d+]", "", cause)
    for name, section in _sections().items():
        for key in msgspec.inspect.type_info(section).fields:  # type: ignore[attr-defined]
            kind = getattr(key.type, "types", [key.type])[0]
            if f"`{name}.{key.name}`" in cause and hasattr(kind, "values"):
                return f"set {name}.{key.name} to one of {list(kind.values)}"
    return "docs/configuration.md lists every key"


def _with_paths_from(folder: Path, config: Config) -> Config:
    def located(name: str) -> str:
        return str(folder / os.path.expanduser(name))  # noqa: PTH111 - never raises

    replace, model, security = msgspec.structs.replace, config.model, config.security
    return replace(
        config,
        scanner=tuple(replace(scanner, port=located(scanner.port)) for scanner in config.scanners),
        model=replace(model, path=located(model.path), map=model.map and located(model.map)),
        fleet=FleetConfig(config.fleet.folder and located(config.fleet.folder)),
        security=SecurityConfig(
            secret_key=security.secret_key and located(security.secret_key),
            allowed_keys=tuple(map(located, security.allowed_keys)),
        ),
    )
