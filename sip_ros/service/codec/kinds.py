"""The types of message that are explained without an `inputs` entry, and how each becomes plain beliefs."""

from collections.abc import Callable

from sip_ros.explain.forms.keys import JOINT, PARTICLES, WEIGHTS
from sip_ros.service.belief import Belief, BeliefArray
from sip_ros.service.codec.cdr import Decoded
from sip_ros.service.codec.plans import MODES, SCENARIOS, from_modes, from_scenarios

Convert = Callable[[Decoded], Belief | BeliefArray]


def _shared(given: Decoded, content: object = None, problem: str = "") -> Belief:
    return Belief(
        model=given.model,
        instance=given.instance,
        header=given.header,
        model_hash=given.model_hash,
        step=given.step,
        action=given.action,
        binding=given.binding,
        anchors=given.anchors,
        content=content,
        problem=problem,
    )


def _flat(given: Decoded) -> Belief:
    return _shared(given)._replace(probabilities=given.probabilities, observation=given.observation)


def _named(given: Decoded) -> Belief:
    content: dict[str, object] = {}
    particles: dict[str, object] = {}
    for feature in given.features:
        name, forms = feature.name, (feature.value, feature.probabilities, feature.particles)
        if len(used := [form for form in forms if len(form)]) != 1:
            problem = f"the feature {name[:60]!r} needs exactly one of value, probabilities and particles"
            return _shared(given, problem=problem)
        if name in content or name in particles:
            return _shared(given, problem=f"{name[:60]!r} is given twice: keep one")
        (particles if len(feature.particles) else content)[name] = used[0]
    parts = (PARTICLES, particles), (WEIGHTS, given.weights), (JOINT, given.probabilities)
    content |= {key: part for key, part in parts if len(part)}
    if (
        not content
    ):  # in Python that asks about the start, but a planner that sends it has forgotten something
        return _shared(given, problem="the belief names no feature: fill in `features`")
    return _shared(given, content)


def _array(one: Callable[[Decoded], Belief]) -> Convert:
    return lambda given: BeliefArray([one(belief) for belief in given.beliefs], given.header)


KINDS: dict[str, Convert] = {
    "sip_ros/msg/Belief": _flat,
    "sip_ros/msg/BeliefArray": _array(_flat),
    "sip_ros/msg/NamedBelief": _named,
    "sip_ros/msg/NamedBeliefArray": _array(_named),
    MODES: from_modes,
    SCENARIOS: from_scenarios,
}
