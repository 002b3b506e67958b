"""What it would do if it knew: the action under each value of each feature, and one sentence."""

from typing import NamedTuple

from sip_ros.arrays import Floats, Indices
from sip_ros.jit import lean
from sip_ros.model import wording
from sip_ros.model.factored import Feature, Model

UNLIKELY = 0.005  # a rarer value is spoken of only if no likelier one would change the action
NOTHING = "Nothing that it is unsure of is worth knowing now."
CANNOT_TELL = "Cannot tell whether anything is worth knowing: the error is too large here."

_Outcome = tuple[float, int, int]  # a chance, the value, and the action then


class Case(NamedTuple):
    value: str
    probability: float
    action: str


class IfItKnew(NamedTuple):
    action: str
    cases: dict[str, list[Case]]  # per feature, its values that are possible
    sentence: str


def if_it_knew(
    model: Model, action: int, opacity: Floats, chances: Floats, choices: Indices, cannot_tell: bool
) -> IfItKnew:
    """`chances` and `choices` have a row per hidden feature and a column per value."""
    cases = {
        feature.name: [
            Case(feature.values[value], chance, model.actions[choice])
            for chance, value, choice in _possible(*row)
        ]
        for feature, *row in zip(model.hidden, chances.tolist(), choices.tolist(), strict=True)
    }
    said = sentence(model, action, opacity, chances, choices, cannot_tell)
    return IfItKnew(model.actions[action], cases, said)


def sentence(
    model: Model,
    action: int,
    opacity: Floats,
    chances: Floats,
    choices: Indices,
    cannot_tell: bool,
    nothing: str = NOTHING,
) -> str:
    """About the brightest "?" that would change the action, at its likeliest such value."""
    hidden, bright, found = model.hidden, opacity.tolist(), None
    asked = sorted([k for k, one in enumerate(bright) if one > 0], key=bright.__getitem__, reverse=True)
    for k in asked:
        value = likeliest(chances[k], choices[k], action)
        if (choice := choices.item(k, value)) != action and (chance := chances.item(k, value)) > 0:
            if (chance := chance / sum(chances[k].tolist())) >= UNLIKELY:
                found = k, value, chance, choice
                break
            found = found or (k, value, chance, choice)
    if found:
        k, value, chance, choice = found
        rest = (
            f"If it knew {wording.label(hidden[k])} was {wording.phrase(hidden[k], value)} "
            f"({wording.percent(chance)} likely), it would {wording.verb(model, choice)}."
        )
    elif asked:
        doubted = doubt(hidden[asked[0]], action, chances[asked[0]], choices[asked[0]])
        rest = f"It is {doubted}, but knowing that alone would not change this step."
    else:
        rest = CANNOT_TELL if cannot_tell else nothing
    return f"{wording.capitalised(wording.doing(model, action))}. {rest}"


def doubt(feature: Feature, action: int, chances: Floats, choices: Indices, verb: str = "is") -> str:
    """Such as "unsure whether the light is green"."""
    value = likeliest(chances, choices, action)
    return f"unsure whether {wording.label(feature)} {verb} {wording.phrase(feature, value)}"


def _possible(chances: list[float], choices: list[int]) -> list[_Outcome]:
    total = sum(chances)
    return [(chance / total, value, choices[value]) for value, chance in enumerate(chances) if chance > 0]


@lean
def likeliest(chances: Floats, choices: Indices, action: int) -> int:
    """The likeliest value, of those that change the action if any do. The last wins a tie."""
    found, most = 0, 0.0
    for value in range(len(chances)):
        changes = choices[value] != action
        if chances[value] > 0 and (
            most == 0 or (changes, chances[value]) >= (choices[found] != action, most)
        ):
            found, most = value, chances[value]
    return found
