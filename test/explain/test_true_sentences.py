"""Every sentence, read back and held against the numbers that stand beside it."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from known_faults import built

from sip_ros.explain.why.reasons import Reasons
from sip_ros.explain.words.scenarios import ScenarioWords
from sip_ros.model import wording
from sip_ros.model.flat import flatten
from sip_ros.solve.scenarios import find_scenarios

BUILDS = [("left", None), ("cross", None), ("light", None), ("pedestrian", None), ("light", 30.0)]
BUILDS += [("gate_penalty.yaml", None), ("far_sign.yaml", None)]
FIGURE = r"(?:up to |under |over )?[\d.,]+%?"


@st.composite
def situations(draw):
    """From evenly unsure to all but certain."""
    name, precision = draw(st.sampled_from(BUILDS))
    tables, rng = built(name, precision=precision), np.random.default_rng(draw(st.integers(0, 10**6)))
    observed = flatten(tables.model).observed
    belief = rng.exponential(size=tables.states) ** rng.choice([1, 3, 10]) * (
        observed == rng.choice(observed)
    )
    return tables, belief / belief.sum()


def agrees(figure, number):
    said = float(re.sub("[^0-9.]", "", figure)) / (100 if figure.endswith("%") else 1)
    if figure.startswith(("under", "over")):
        return 0 < number < said if figure[0] == "u" else said < number < 1
    if figure.endswith("%"):
        return abs(said - number) <= min(0.0051, 0.06 * number, 0.51 * abs(1 - number) + 2e-3)
    return abs(said - number) <= 0.51 * 10.0 ** -len(figure.partition(".")[2])


@settings(max_examples=300)
@given(situations())
def test_if_it_knew_is_true_of_its_own_cases(situation):
    tables, belief = situation
    knew, found, model = tables.if_it_knew(belief), tables.explain(belief), tables.model
    lit = [feature for feature, opacity in zip(model.hidden, found.opacity, strict=True) if opacity]
    changes = {
        (
            wording.label(feature),
            wording.phrase(feature, feature.values.index(case.value)),
            wording.verb(model, model.actions.index(case.action)),
        ): case.probability
        for feature in lit
        for case in knew.cases[feature.name]
        if case.action != knew.action
    }
    now, rest = knew.sentence.split(". ", 1)
    assert now.lower() == wording.doing(model, found.action_index)
    if said := re.fullmatch(rf"If it knew (.+) was (.+) \(({FIGURE}) likely\), it would (.+)\.", rest):
        assert agrees(said[3], changes[said[1], said[2], said[4]])
    elif said := re.fullmatch(r"It is unsure whether (.+) is .+, but knowing that alone would not .*", rest):
        assert (said[1] in map(wording.label, lit), changes) == (True, {})
    else:
        assert not lit
        assert rest.startswith("Cannot tell" if found.cannot_tell else "Nothing")


@settings(max_examples=300)
@given(situations())
def test_why_not_is_true_of_its_own_counts(situation):
    tables, belief = situation
    why, model, flat = tables.why(belief, brief=True), tables.model, flatten(tables.model)
    assert not re.search(r"\de-|times|discounted", why.text)
    if why.verdict != "best":
        return
    own, other = map(model.actions.index, (why.action, why.runner_up))
    places = np.eye(flat.observed.max() + 1)[flat.observed]
    moves = belief @ (flat.transition @ places).reshape(len(model.actions), model.states, -1)
    assert not np.allclose(moves[own], moves[other]) or np.allclose(moves, moves[own])
    scenarios, counts = find_scenarios(model), Reasons(tables.packed).occupancies(belief)
    words = ScenarioWords(model, scenarios)
    for line, (one, two) in zip(why.lines[1:-1], ((own, other), (other, own)), strict=False):
        checked = 0
        for scenario in range(len(scenarios)):
            name, first, second = (
                re.escape(words.name(scenario)),
                *(counts.plain[a][scenario] for a in (one, two)),
            )
            if said := re.search(rf"avoids {name} \(otherwise (?:a chance of )?({FIGURE})", line):
                assert (first, agrees(said[1], second)) == (0, True)
            elif said := re.search(
                rf"(?:makes {name} (\w+) likely|leads (\w+) often to {name}) "
                rf"\((?:a chance of )?({FIGURE})(?: steps on average)?, against ({FIGURE})\)",
                line,
            ):
                assert (said[1] or said[2]) == ("more" if first > second else "less")
                assert (agrees(said[3], first), agrees(said[4], second)) == (True, True)
            checked += bool(said)
        assert checked == line.count("(")


def test_a_small_chance_is_named_and_not_rounded_away():
    belief = np.kron([0, 1, 0], np.kron([0, 0.004, 0.996], [0.25] * 4))
    assert built("pedestrian", precision=None).if_it_knew(belief).sentence == (
        "Going. If it knew the pedestrian was in the road (0.4% likely), it would stop."
    )


@pytest.mark.parametrize(
    ("chance", "said"),
    [
        *[(0, "0%"), (4.6e-8, "under 0.0001%"), (5e-4, "0.05%"), (0.0314, "3.1%"), (0.55, "55%")],
        *[(0.996, "99.6%"), (0.9995, "99.95%"), (1 - 1e-9, "over 99.9999%"), (1, "100%")],
    ],
)
def test_only_none_and_all_are_round(chance, said):
    assert wording.percent(chance) == said
