"""How the scores of `trodden evaluate` improve with the number of people seen."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from trodden.plot.canvas import DOTS_PER_INCH, MUTED, style

PANELS = (  # the score, its title, and the level to hold it against
    ("error_ratio", "Error, as a share of constant velocity's", 1.0),
    ("area_ratio", "Area of the 90% region, likewise", 1.0),
    ("within_region", "Share of people within that region", 0.9),
)


def save_learning_curve(curve: Mapping[int, Sequence[Mapping[str, float]]], path: Path) -> None:
    """For each number of people, in order, the same rows of scores."""
    figure, counts = Figure((12, 3.6), layout="constrained"), list(curve)
    for axes, (name, title, level) in zip(figure.subplots(1, len(PANELS)), PANELS, strict=True):
        style(axes, title)
        axes.set(aspect="auto", xscale="log", xlabel="people seen", ylabel="")
        if name == "area_ratio":
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
        axes.set_xticks(counts, [f"{count:,}" for count in counts])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.axhline(level, color=MUTED, lw=1, ls="--")
        for rows in zip(*curve.values(), strict=True):
            if rows[0]["walking"]:
                label = f"{rows[0]['horizon']:g} s"
                axes.plot(counts, [row[name] for row in rows], "o-", ms=4, label=label)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(title="horizon", loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.savefig(path, format="png", dpi=DOTS_PER_INCH)
