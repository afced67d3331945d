"""Futures sampled from the transitions. Points and velocities are complex numbers here."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.patterns.gaussian import WALKING_SPEED, moving
from trodden.motion.patterns.graph import MAX_TRANSITIONS, Graph, State, Transition
from trodden.motion.patterns.matching import forward, observe
from trodden.motion.points import norm, squared
from trodden.motion.records import SAMPLE_PERIOD, Floats, Ints

WALKS = 40
RECENT = 3.2  # s of history that choose the first state
QUICK, STEADY = 0.6, 1.2  # s over which the velocity of the moment and the pace are smoothed
PACE_PRIOR = 0.2  # m/s; keeps the ratio of two small speeds near 1
OWN_VELOCITY = 2.0  # s over which the person's own velocity gives way to the states'
PULL = 0.15  # 1/s; how fast a walk that has drifted from its state is drawn back
COURSE_MEMORY = 5.0  # s over which a walk remembers its course
COURSE_SPREAD = 0.7  # m/s; states whose velocity differs by more are seldom chosen
LEAD = 0.3  # m short of its mean at which a walk leaves a state, since people cut corners
AGILITY = 0.7  # the share of a change in velocity that is made in one step
BEYOND = 3.0  # m past a state with no way out, at which a walk has left the model


class Motion(NamedTuple):
    position: complex
    quick: complex  # velocity
    steady: complex


def walks(graph: Graph, history: Floats, steps: int, rng: np.random.Generator) -> Floats | None:
    seen = observe(history, RECENT)
    passed = forward(graph, seen)
    if passed.likeliest[-1] < 0:
        return None
    latest = slice(passed.ends[-2] if len(seen) > 1 else 0, None)
    belief = np.cumsum(passed.beliefs[latest])
    shares = (np.arange(WALKS) + rng.random()) / WALKS
    starts = passed.slots[latest][np.searchsorted(belief, belief[-1] * shares)]
    paths = np.full((WALKS, steps, 2), np.nan)
    person = Motion(complex(*history[-1, 1:]), *_velocities(history))
    strata = rng.permuted(np.repeat(np.arange(WALKS)[:, None], steps, axis=1), axis=0)
    uniforms = np.ascontiguousarray(
        (strata + rng.random(steps)) / WALKS
    )  # spread evenly at each step
    _walk(graph, person, starts, uniforms, paths)
    return paths


def _velocities(history: Floats) -> tuple[complex, complex]:
    """The person's quick and steady velocities. Shuffling on the spot gives zero for both."""
    moves = np.diff(history, axis=0)
    weights = np.exp((history[1:, 0] - history[-1, 0]) / [[QUICK], [STEADY]])
    quick, steady = (complex(x, y) / t if t > 0 else 0j for t, x, y in (weights @ moves).tolist())
    share = moving(abs(steady))
    return share * quick, share * steady


@kernel
def _walk(graph: Graph, person: Motion, starts: Ints, uniforms: Floats, paths: Floats) -> None:
    """Each walk keeps the person's own pace, and their offset from the states it passes."""
    states, transitions = graph.states, graph.transitions
    start, quick, steady = person
    odds = np.empty(MAX_TRANSITIONS)
    for walk in range(len(starts)):
        slot, place, velocity, course = starts[walk], start, quick, steady
        centre, flow = _motion(states[slot]["mean"])
        _, offset = _ahead_and_aside(start - centre, flow)
        pace = (abs(steady) + PACE_PRIOR) / (abs(flow) + PACE_PRIOR)
        own = quick - pace * flow
        for step in range(uniforms.shape[1]):
            ahead, _ = _ahead_and_aside(place - offset - centre, flow)
            # Walking, a state is left once it is reached; lingering, as often as people left it.
            lingering = states[slot]["mean"][3] < WALKING_SPEED
            if lingering or ahead > -LEAD:
                outgoing, draw = transitions[slot], uniforms[walk, step]
                chosen = _choose(states, outgoing, slot, lingering, course, draw, odds)
                if chosen == slot and ahead > BEYOND:
                    break
                slot = chosen
                centre, flow = _motion(states[slot]["mean"])
            _, drift = _ahead_and_aside(place - offset - centre, flow)
            own *= math.exp(-SAMPLE_PERIOD / OWN_VELOCITY)
            velocity += AGILITY * (pace * flow + own - PULL * drift - velocity)
            course += (velocity - course) * (SAMPLE_PERIOD / COURSE_MEMORY)
            place += velocity * SAMPLE_PERIOD
            paths[walk, step, 0], paths[walk, step, 1] = place.real, place.imag


@kernel
def _choose(
    states: NDArray[State],
    outgoing: NDArray[Transition],
    slot: int,
    may_stay: bool,
    course: complex,
    uniforms: float,
    odds: Floats,
) -> int:
    """The next slot; the same one if there is no way out.

    A first-order chain forgets where a person came from, so ways that keep their course are
    favoured. Otherwise walks would change sides wherever two flows cross.
    """
    staying = leaving = favoured = 0.0
    for k in range(MAX_TRANSITIONS):
        target, weight = outgoing[k]["target"], outgoing[k]["weight"]
        if target == slot:
            staying += weight * may_stay
        elif weight:
            change = (_motion(states[target]["mean"])[1] - course) * (1 / COURSE_SPREAD)
            favoured += weight * math.exp(-squared(change) / 2)
            leaving += weight
        odds[k] = favoured
    for k in range(MAX_TRANSITIONS):
        if odds[k] * leaving > uniforms * favoured * (leaving + staying):
            return int(outgoing[k]["target"])
    return slot


@kernel
def _ahead_and_aside(gap: complex, flow: complex) -> tuple[float, complex]:
    """Split a gap into its length along a flow, and the rest."""
    speed = norm(flow)
    direction = flow * (1 / speed if speed else 0.0)
    ahead = (gap * direction.conjugate()).real
    return ahead, gap - ahead * direction


@kernel
def _motion(mean: Floats) -> tuple[complex, complex]:
    """A state's centre and velocity."""
    speed = mean[3] * moving(mean[3])
    return complex(mean[0], mean[1]), complex(speed * math.cos(mean[2]), speed * math.sin(mean[2]))
