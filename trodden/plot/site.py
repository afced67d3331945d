"""A whole model on one sheet, for `trodden plot` and for notebooks."""

from matplotlib.axes import Axes

from trodden.motion.model import SiteModel
from trodden.motion.records import Floats
from trodden.motion.traffic.flows import busy_rate
from trodden.motion.traffic.hours import ANY_TIME, When
from trodden.plot.forecast import draw_forecast
from trodden.plot.model import draw_model, draw_samples
from trodden.plot.traffic import draw_flow, draw_traffic
from trodden.runtime.protocol.forecast_replies import describe


def draw_site(axes: Axes, model: SiteModel, samples: bool, traffic: bool, when: When) -> None:
    """The states and transitions, or else the traffic, which a day or an hour implies."""
    if samples:
        draw_samples(axes, model.hmm.samples.motions())
    is_traffic = traffic or when != ANY_TIME
    title = _draw_traffic(axes, model, when) if is_traffic else _draw_states(axes, model)
    axes.set_title(title, loc="left", fontsize=11)


def draw_person(axes: Axes, model: SiteModel, history: Floats, times: Floats) -> None:
    """A history and its forecast. The legend names each kind of line once."""
    draw_forecast(axes, history, describe(model.forecast(history, times), history[-1, 0] + times))
    artists, labels = axes.get_legend_handles_labels()
    for place, (artist, label) in enumerate(zip(artists, labels, strict=True)):
        if label in labels[:place]:
            artist.set_label("")


def _draw_states(axes: Axes, model: SiteModel) -> str:
    states, transitions, _ = model.hmm.page(0, len(model.hmm.graph.states))
    draw_model(axes, states, transitions)
    return f"{len(states):,} states, {len(transitions):,} transitions"


def _draw_traffic(axes: Axes, model: SiteModel, when: When) -> str:
    cells = model.traffic.cells()
    if not len(cells):
        return "No ground has been watched yet"
    flows, busy = model.traffic.flows(cells, when), busy_rate(model.traffic.flows(cells))
    draw_traffic(axes, cells, flows, busy)
    draw_flow(axes, cells, flows, busy)
    return f"Traffic, {when.title(model.time_zone)}"
