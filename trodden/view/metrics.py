"""A service's `health` in Prometheus's terms."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from trodden.client.connection import Body

Samples: TypeAlias = Iterable[tuple[dict[str, str], float | None]]  # labels and value

STATES = ("starting", "ok", "degraded")
RECORD = {
    "cases": ("cases", "Forecasts that have been scored"),
    "error": ("error_meters", "Their mean error"),
    "error_ratio": ("error_ratio", "Their error as a share of constant velocity's"),
    "within_r90": ("within_r90_ratio", "The share of them that fell within r90"),
}


class HealthCollector(Collector):
    """A service that is away has only `trodden_up`, so that no old figure passes for new."""

    def __init__(self, health: Body | None) -> None:
        self._health = health

    def collect(self) -> Iterator[Metric]:
        yield _gauge("up", "Whether the service is heard", [({}, self._health is not None)])
        if self._health:
            yield from _service(self._health)
            yield from _actors(self._health["actors"])
            yield from _model(self._health["actors"]["learner"]["figures"])


def _service(health: Body) -> Iterator[Metric]:
    states = [({"state": state}, state == health["state"]) for state in STATES]
    yield _gauge("state", "1 for the service's state", states)
    problems = dict.fromkeys((each["actor"], each["code"]) for each in health["problems"])
    labels = [({"actor": actor, "code": code}, 1) for actor, code in problems]
    yield _gauge("problem", "1 for each present problem", labels)
    yield _counter("scans", "Scans since the service started", [({}, health["scans"])])
    last_scan: Samples = [({}, health["last_scan"])]
    yield _gauge("last_scan_timestamp_seconds", "The last scan that was tracked", last_scan)
    tracker = health["actors"]["tracker"]
    people = tracker["figures"].get("people") if tracker["rates"].get("tracks") else None
    yield _gauge("people", "People being tracked; absent while no scan is", [({}, people)])


def _actors(actors: Body) -> Iterator[Metric]:
    def by_topic(field: str) -> Samples:
        for name, actor in actors.items():
            for topic, value in actor[field].items():
                yield {"actor": name, "topic": topic}, value

    running = [({"actor": name}, a["state"] in ("ok", "degraded")) for name, a in actors.items()]
    yield _gauge("actor_up", "Whether each part is running", running)
    restarts = [({"actor": name}, actor["restarts"]) for name, actor in actors.items()]
    yield _counter("restarts", "Restarts of each part", restarts)
    yield _gauge("messages_per_second", "Messages sent", by_topic("rates"))
    yield _counter("dropped_messages", "Messages missed", by_topic("dropped"))


def _model(figures: Body) -> Iterator[Metric]:
    for name in ("states", "transitions", "samples"):
        yield _gauge(f"model_{name}", f"The model's {name}", [({}, figures.get(name))])
    rows = figures.get("forecasts", {}).get("horizons", [])
    for field, (name, meaning) in RECORD.items():
        samples = [({"horizon": f"{row['horizon']:g}"}, row[field]) for row in rows]
        yield _gauge(f"forecast_{name}", meaning, samples)


def _gauge(name: str, meaning: str, samples: Samples) -> Metric:
    return _filled(GaugeMetricFamily(f"trodden_{name}", meaning), "", samples)


def _counter(name: str, meaning: str, samples: Samples) -> Metric:
    return _filled(CounterMetricFamily(f"trodden_{name}", meaning), "_total", samples)


def _filled(family: Metric, suffix: str, samples: Samples) -> Metric:
    for labels, value in samples:
        if value is not None:
            family.add_sample(family.name + suffix, labels, float(value))
    return family
