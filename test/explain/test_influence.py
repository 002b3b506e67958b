import copy

import numpy as np
import pytest
import reference_values as reference

from sip_ros import InputError


def steps(name="signal"):
    return copy.deepcopy(reference.known(name)["trajectories"][0]["steps"])


def test_opening_a_door_at_97_percent_has_influence_but_is_not_blamed_on_the_tiger():
    tables = reference.tables("tiger")
    found = tables.influence(steps("tiger"), "my:3")
    assert found.per_step[2, 0] == pytest.approx(4.3, abs=0.1)
    assert found.discourages[:, 0].tolist() == [True, True, False]


def test_the_smoothings_have_their_closed_forms():
    tables, listening = reference.tables("tiger"), steps("tiger")[:1]
    assert tables.influence(listening, epsilon=0.1).total == pytest.approx(np.log2(0.9 / 0.05))

    def log_chance(belief):
        q = tables.explain(belief).q / 5
        return (q[0] - np.logaddexp.reduce(q)) / np.log(2)

    expected = log_chance([0.5, 0.5]) - (log_chance([1.0, 0.0]) + log_chance([0.0, 1.0])) / 2
    assert tables.influence(listening, "my:1", temperature=5).total == pytest.approx(expected, abs=1e-4)


def test_hindsight_survives_a_long_trajectory():
    there, back = steps("tiger")[1], {"belief": [0.5, 0.5], "action": "listen", "observation": "left"}
    found = reference.tables("tiger").influence([back, there] * 5000, hindsight=True)
    assert np.isfinite(found.per_step).all()
    np.testing.assert_allclose(found.per_step[2:4], found.per_step[5000:5002])


def test_observations_are_needed_only_for_hindsight():
    bare = [{"belief": step["belief"], "action": step["action"]} for step in steps()]
    tables = reference.tables("signal")
    assert tables.influence(bare).total == tables.influence(steps()).total
    with pytest.raises(InputError, match=r'step 2 \(steps\[1\]\) has no "observation"'):
        tables.influence(bare, hindsight=True)


@pytest.mark.parametrize("hindsight", [False, True])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"action": "stopp"}, "unknown action 'stopp': did you mean 'stop'"),
        ({"belief": [1, 0]}, "2 probabilities"),
        ({"belief": [0] * 24}, "all zero"),
        ({"observation": {"see_light": "red"}}, "lacks see_car"),
        ({"observation": {"see_light": "blue", "see_car": "none"}}, "see_light has no value 'blue'"),
        (
            {"observation": {"ego": "done", "see_light": "red", "see_car": "none"}},
            "impossible: it has ego=done",
        ),
        (
            {"observation": {"see_light": "red", "see_car": "none"}, "belief": np.eye(24)[0]},
            "impossible after 'stop'",
        ),
    ],
)
def test_a_bad_step_is_named(change, words, hindsight):
    given = steps()
    given[2] |= change
    with pytest.raises(InputError, match=rf"step 3 \(steps\[2\]\): .*{words}"):
        reference.tables("signal").influence(given, hindsight=hindsight)
