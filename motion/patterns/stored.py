"""The HMM as tables."""

import numpy as np

from trodden.motion.patterns.graph import MAX_TRANSITIONS, Graph, empty_graph
from trodden.motion.tables import Sheet, Table, Tables, find, only

AXES = ("x", "y", "heading", "speed")
COVARIANCES = {f"cov_{AXES[i]}_{AXES[j]}": (i, j) for i in range(4) for j in range(i, 4)}

STATES = Table(
    "states",
    {"id": int},
    {"count": int} | dict.fromkeys([*AXES, *COVARIANCES], float),
)
TRANSITIONS = Table(
    "transitions",
    {"source": int, "target": int},
    {"count": int, "weight": float, "first": float, "last": float},
)
NEXT_STATE = Table("next_state", {"id": int}, {})


def sheets_of(graph: Graph, used: int, next_id: int) -> list[Sheet]:
    states, transitions = graph.states[:used], graph.transitions[:used]
    return [
        STATES.sheet(
            states["count"] > 0,
            **{name: states[name] for name in ("id", "count")},
            **{name: states["mean"][:, axis] for axis, name in enumerate(AXES)},
            **{name: states["covariance"][:, i, j] for name, (i, j) in COVARIANCES.items()},
        ),
        TRANSITIONS.sheet(
            transitions["count"] > 0,
            source=states["id"][:, None],
            target=states["id"][transitions["target"]],
            **{name: transitions[name] for name in TRANSITIONS.values},
        ),
        NEXT_STATE.sheet(id=next_id),
    ]


def slots_for(states: int) -> int:
    """With room for some more, since making room holds up learning."""
    return states + states // 4 + 256


def graph_of(tables: Tables) -> tuple[Graph, int]:
    """The states fill the first slots. Also gives the id that the next state is to have."""
    stored = STATES.read(tables)
    ids = stored["id"]
    if (stored["count"] < 1).any():
        raise ValueError("a state of the HMM was never seen")
    graph = empty_graph(slots_for(len(ids)))
    states = graph.states[: len(ids)]
    states["id"], states["count"] = ids, stored["count"]
    for axis, name in enumerate(AXES):
        states["mean"][:, axis] = stored[name]
    for name, (i, j) in COVARIANCES.items():
        states["covariance"][:, i, j] = states["covariance"][:, j, i] = stored[name]

    edges = TRANSITIONS.read(tables)
    edges = only(edges, np.lexsort((-edges["weight"], edges["source"])))
    ranks = np.arange(len(edges["source"])) - edges["source"].searchsorted(edges["source"])
    edges, ranks = only(edges, ranks < MAX_TRANSITIONS), ranks[ranks < MAX_TRANSITIONS]
    (sources, targets), found = find(ids, np.array([edges["source"], edges["target"]]))
    if not found.all():
        raise ValueError("a transition of the HMM joins states that do not exist")
    graph.transitions["target"][sources, ranks] = targets
    for name in TRANSITIONS.values:
        graph.transitions[name][sources, ranks] = edges[name]
    return graph, int(NEXT_STATE.read(tables)["id"].max(initial=1))


def check_graph(graph: Graph, used: int, next_id: int) -> None:
    every, outgoing = graph.states[:used], graph.transitions[:used]
    live, linked = every["count"] > 0, outgoing["count"] > 0
    if (outgoing["weight"] < 0).any() or outgoing["weight"][~linked].any():
        raise ValueError("a transition of the HMM has an impossible weight")
    if not (live[outgoing["target"]] & live[:, None])[linked].all():
        raise ValueError("a transition of the HMM joins states that do not exist")
    if (np.diff(np.r_[0, np.sort(every["id"][live]), next_id]) <= 0).any():
        raise ValueError("the HMM's state ids are repeated or out of range")
    if (np.linalg.eigvalsh(every["covariance"][live]) <= 0).any():
        raise ValueError("a state of the HMM has no valid covariance")
