import re

import numpy as np
import pytest
from belief_messages import TOPIC, at, belief, heard, service
from served_models import APPROACH, INSIDE, at_the_light, random_at_the_light, tables

from sip_ros.service.display.fields import explanation_fields


def play(steps, **parameters):
    """The fields after each of some (time, step, action, probabilities)."""
    served = service(**parameters)
    entries = [
        heard(served, TOPIC, belief(stamp=at(time), step=step, action=action, probabilities=p), at(time))[0]
        for time, step, action, p in steps
    ]
    return [explanation_fields(entry) for entry in entries]


def waiting(numbers):
    return [(number / 10, number, "stop", at_the_light()) for number in numbers]


def test_the_window_is_the_influence_of_its_steps():
    generator = np.random.default_rng(0)
    actions = tables("light").actions
    steps = [
        (n / 10, n, actions[generator.integers(3)], random_at_the_light(generator)) for n in range(1, 400)
    ]
    played = play(steps)
    for end in (1, 29, 30, 31, 160, 399):
        window = [{"belief": list(p), "action": action} for _, _, action, p in steps[:end][-30:]]
        assert played[end - 1]["influence"] == pytest.approx(tables("light").influence(window, "ks:3").shares)
        assert played[end - 1]["influence_steps"] == len(window)


def test_a_repeated_step_counts_once():
    repeated = [(n / 10, 1 + n // 4, "stop", at_the_light()) for n in range(12)]
    last = play(repeated)[-1]
    assert (last["influence_steps"], last["influence_missed"]) == (3, 0)
    assert last["influence"] == pytest.approx(play(waiting([1, 2, 3]))[-1]["influence"])


def test_without_step_numbers_each_stamp_is_a_step():
    assert (
        play([(time, 0, "stop", at_the_light()) for time in (0, 0, 0.1, 0.2, 0.2)])[-1]["influence_steps"]
        == 3
    )


def test_gaps_show_until_they_leave_the_window():
    steps = waiting([1, 2, 6, 7, 8, *range(9, 45)])
    steps[3] = (0.7, 7, "stop", np.full(24, np.nan))
    played = play(steps)
    assert (played[4]["influence_steps"], played[4]["influence_missed"]) == (4, 4)
    assert (played[-1]["influence_steps"], played[-1]["influence_missed"]) == (30, 0)


def test_a_restart_begins_a_new_window():
    assert play([*waiting([1, 2, 3]), (0.4, 1, "stop", at_the_light())])[-1]["influence_steps"] == 1


def test_the_cause_of_waiting_is_named_with_its_duration():
    played = play(waiting(range(1, 60)))
    assert played[0]["because"] == "It is waiting because it is unsure whether the traffic light is green."
    assert (
        played[20]["because"]
        == "It has been waiting for 2 s because it is unsure whether the traffic light is green."
    )
    assert (
        played[-1]["because"]
        == "It has been waiting for 6 s because it is unsure whether the traffic light is green."
    )
    assert play(waiting([*range(1, 20), 25]))[-1]["because"] == played[0]["because"]


@pytest.mark.parametrize("rate", [1, 10, 200])
def test_a_wait_has_its_true_length_at_any_rate(rate):
    steps = [(n / rate, n + 1, "stop", at_the_light()) for n in range(9 * rate + 1)]
    assert "waiting for 9 s" in play(steps)[-1]["because"]
    assert "waiting for at least 7 s" in play(steps[2 * rate :])[-1]["because"]


def test_a_cause_is_not_blamed_for_the_wait_before_it():
    steps = [(n / 10, n, "stop", at_the_light(0.5 if n > 200 else 0)) for n in range(1, 251)]
    assert re.search("waiting for at least [5-8] s", play(steps)[-1]["because"])


def test_influence_alone_does_not_make_a_cause():
    """Opening the door at 97% has a large influence, yet knowing would make it more likely."""
    message = belief(model="tiger", probabilities=[0.97, 0.03], action=tables("tiger").explain([1, 0]).action)
    fields = explanation_fields(heard(service(), TOPIC, message, at(0))[0])
    assert fields["influence"][0] > 1
    assert fields["because"] == ""


@pytest.mark.parametrize("probabilities", [at_the_light(0.9, 0, INSIDE), at_the_light(1, 0.1, APPROACH)])
def test_going_ahead_has_no_cause(probabilities):
    """Knowing would make going a little less likely, but it is not going *because* of that."""
    step = tables("light").what_if(probabilities, tables("light").actions.index("go"))
    assert (step.discourages & (step.influence > 0.05)).any()
    assert play([(0.1, 1, "go", probabilities)])[0]["because"] == ""
