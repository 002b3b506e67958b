import numpy as np
from belief_messages import TOPIC, at, belief, heard, service
from served_models import at_the_light, tables

import sip_ros
from sip_ros.service.display.fields import explanation_fields
from sip_ros.service.display.sentences import Narrator, Sentences, put_into_words
from sip_ros.service.service import Service


def narrated(greens, binding=False):
    served, narrator = service(), Narrator()
    for turn, green in enumerate(greens):
        served.receive(TOPIC, belief(probabilities=at_the_light(green), binding=binding), at(turn / 10))
        yield narrator.narrate(served.tick(at(turn / 10)))[0]


def test_sentences_are_those_of_the_python_api():
    (said,), light = narrated([0.6]), tables("light")
    assert said.if_it_knew == light.if_it_knew(at_the_light(0.6)).sentence
    assert "If it knew the traffic light was green (60% likely), it would" in said.if_it_knew
    assert said.why == light.why(at_the_light(0.6), brief=True).text


def test_they_are_kept_while_their_gist_holds_but_not_for_over_a_second():
    said = list(narrated([0.6] + [0.7] * 11))
    assert all(later is said[0] for later in said[1:10])
    assert "70%" in said[10].if_it_knew


def test_the_binding_instance_is_worded_for_each_new_belief():
    first, second, third = narrated([0.6, 0.7, 0.7], binding=True)
    assert ("60%" in first.if_it_knew, "70%" in second.if_it_knew, third is second) == (True, True, True)


def test_they_change_at_once_with_the_action():
    before, after = narrated([0.6, 1.0])
    assert after.if_it_knew == tables("light").if_it_knew(at_the_light(1.0)).sentence != before.if_it_knew


def test_a_crowd_is_worded_in_turns_and_the_binding_instance_first():
    served, narrator = service(), Narrator()
    for number in range(100):
        served.receive(str(number), belief(str(number), binding=number == 99), at(0))
    served.receive("bad", belief("bad", probabilities=np.zeros(24)), at(0))
    first, *_, last = (narrator.narrate(served.tick(at(turn / 100))) for turn in range(26))
    assert (first[98], bool(first[99].why)) == (Sentences(), True)
    assert [bool(said.why) for said in last] == [True] * 100 + [False]


def test_a_model_with_no_hidden_feature_has_only_a_why(tmp_path):
    (path := tmp_path / "lamp.yaml").write_text(
        "discount: 0.9\nactions: [wait, go]\nfeatures: {lamp: {values: [a, b], next: same}}\n"
        "rewards: {gain: [{when: {action: go}, value: 1}]}"
    )
    served = Service({"lamp": sip_ros.build(sip_ros.load_model(path))})
    (entry,) = heard(served, TOPIC, belief(model="lamp", probabilities=[1, 0], action="go"), at(0))
    (said,) = Narrator().narrate(served.tick(at(0)))
    fields = explanation_fields(entry, said)
    assert (fields["status"], fields["shares"], fields["action"], bool(said.why)) == (0, [], "go", True)


def test_every_sentence_is_that_of_the_python_api_on_random_beliefs():
    cross, generator = sip_ros.build(sip_ros.load_model("cross")), np.random.default_rng(0)
    served, together = Service({"cross": cross}), 0
    for _ in range(100):
        probabilities = np.kron([1, 0, 0], generator.dirichlet(np.ones(4)))
        action = str(generator.choice(["", *cross.actions]))
        (entry,) = heard(
            served, TOPIC, belief(model="cross", probabilities=probabilities, action=action), at(0)
        )
        said = put_into_words(entry)
        assert said.if_it_knew == cross.if_it_knew(probabilities, action=action or None).sentence
        assert said.together == cross.interactions(probabilities).sentence
        together += bool(said.together)
    assert together
