import numpy as np
import pytest
from belief_messages import TOPIC, at, belief, header, heard, service, statuses
from served_models import at_the_light, random_at_the_light, tables

from sip_ros.errors import InputError
from sip_ros.explain.explainer import NO_ACTION
from sip_ros.service.batch import Batch, Origin, Unnamed
from sip_ros.service.belief import Belief, BeliefArray
from sip_ros.service.codec import wire
from sip_ros.service.config import Config
from sip_ros.service.display.fields import explanation_fields
from sip_ros.service.engine import ActionIndex
from sip_ros.service.results import UNKNOWN_ACTION
from sip_ros.service.status import Status

OK, STALE, CONFLICT = Status.OK, Status.STALE, Status.CONFLICT


def fields_of(message, **parameters):
    return explanation_fields(heard(service(**parameters), TOPIC, message, at(0))[0])


def test_model_and_probabilities_are_enough():
    (entry,) = heard(service(), TOPIC, Belief("tiger", [0.5, 0.5]), at(0))
    fields, expected = explanation_fields(entry), tables("tiger").explain([0.5, 0.5])
    assert (entry.instance, entry.stamp, fields["status"]) == (TOPIC, at(0), 0)
    assert fields["shares"] == pytest.approx(expected.shares)
    assert fields["opacity"] == pytest.approx(expected.opacity)
    assert (fields["action"], fields["action_differs"]) == (expected.action, False)
    assert (fields["influence_steps"], fields["influence_missed"], fields["influence"]) == (0, 0, [0])
    assert fields["because"].startswith("No action was reported; the tables would be listening because")


def test_the_numbers_do_not_depend_on_when_batches_are_evaluated():
    def run(eagerly):
        served, generator, entries = service(), np.random.default_rng(0), []
        for step in range(1, 60):
            for name in (f"short{step // 7}", "long"):
                message = belief(name, probabilities=random_at_the_light(generator), step=step, action="stop")
                served.receive(name, message, at(step / 2))
            served.mark(at(step / 2))
            if eagerly:
                entries += served.collect().entries
        return [explanation_fields(entry) for entry in [*entries, *served.collect().entries]]

    assert run(eagerly=True) == run(eagerly=False)


@pytest.mark.parametrize(
    ("fields", "status", "says"),
    [
        ({"model": "lite"}, Status.UNKNOWN_MODEL, "light, tiger"),
        ({"model": ""}, Status.UNKNOWN_MODEL, "No model"),
        ({"model_hash": "0123"}, Status.WRONG_HASH, "0123"),
        ({"probabilities": []}, Status.INVALID_BELIEF, "24"),
        ({"probabilities": np.full(24, np.nan)}, Status.INVALID_BELIEF, ""),
        ({"probabilities": np.full(24, np.inf)}, Status.INVALID_BELIEF, ""),
        ({"probabilities": -at_the_light()}, Status.INVALID_BELIEF, "negative"),
        ({"probabilities": np.zeros(24)}, Status.INVALID_BELIEF, ""),
        ({"probabilities": np.full(24, 1 / 24)}, Status.INVALID_BELIEF, "ego"),
        ({"instance": "x" * 100_000}, Status.INVALID_BELIEF, "256"),
    ],
)
def test_a_bad_belief_has_a_status_and_no_numbers_and_the_others_go_on(fields, status, says):
    served = service()
    (bad,) = heard(served, "bad", belief(**{"instance": "bad", "action": "go", **fields}), at(0))
    (good,) = heard(served, "good", belief("good"), at(0))
    found = explanation_fields(bad)
    assert (found["status"], found["shares"], found["total"], found["action"]) == (status, [], 0, "")
    assert says in found["status_text"]
    assert len(str(found)) < 2000
    assert found.keys() == explanation_fields(good).keys()
    assert explanation_fields(good)["shares"] == pytest.approx(tables("light").explain(at_the_light()).shares)


def test_the_right_hash_and_single_precision_are_accepted():
    rounded = at_the_light(1 / 3, 1 / 7).astype(np.float32)
    assert (
        fields_of(belief(probabilities=rounded, model_hash=tables("light").model_hash.upper()))["status"]
        == OK
    )


def test_an_action_that_is_not_the_best_is_flagged():
    red = at_the_light(green=0)
    assert not fields_of(belief(probabilities=red, action="stop"))["action_differs"]
    assert fields_of(belief(probabilities=red, action="go"))["action_differs"]
    unknown = fields_of(belief(probabilities=red, action="fly"))
    assert unknown["action_differs"]
    assert "none of stop, edge, go" in unknown["status_text"]


def test_an_action_matches_in_any_letter_case_and_an_unknown_one_is_not_replaced():
    assert fields_of(belief(action="STOP")) == fields_of(belief(action="stop")) | {"planner_action": "STOP"}
    for action, index in (("Go", 2), ("", NO_ACTION), ("fly", UNKNOWN_ACTION)):
        (entry,) = heard(service(), TOPIC, belief(action=action, step=1), at(0))
        assert entry.results.planner_action[0] == index
    assert fields_of(belief(action="fly", step=1))["influence_steps"] == 0
    assert [ActionIndex(["go", "Go"])[name] for name in ("go", "Go", "GO")] == [0, 1, UNKNOWN_ACTION]


def test_silence_makes_an_instance_stale_and_then_ends_it():
    served = service()
    served.receive(TOPIC, belief(), at(0))
    assert [statuses(served, at(time)) for time in (1.4, 1.6, 5.1)] == [{"a": OK}, {"a": STALE}, {}]
    assert served.tick(at(5.2)).is_idle


def test_a_late_or_frozen_stamp_is_stale_but_another_clock_is_not():
    served = service()
    for time in range(100):
        served.receive("1", belief("late", at(time - 3)), at(time))
        served.receive("2", belief("frozen", at(0)), at(time))
        served.receive("3", belief("simulated", (time + 1) * 10**9), at(time))
        served.receive("4", belief("ahead", at(time + 3600)), at(time))
    assert statuses(served, at(99)) == {"late": STALE, "frozen": STALE, "simulated": OK, "ahead": OK}
    assert statuses(served, at(101))["ahead"] == STALE


def test_an_overtaken_belief_is_dropped():
    served = service()
    served.receive(TOPIC, belief(stamp=at(1)), at(1))
    assert heard(served, TOPIC, belief(stamp=at(0.9)), at(1.1)) == []
    served.receive("other", belief("unstamped", step=7), at(1.1))
    assert heard(served, "other", belief("unstamped", step=6), at(1.1)) == []
    assert heard(served, "other", belief("unstamped", step=1), at(1.2))
    assert served.roster.counts.out_of_order == 2


def test_a_stamp_from_the_future_does_not_shut_out_the_present():
    served = service()
    served.receive(TOPIC, belief(stamp=at(1000)), at(0))
    served.receive(TOPIC, belief(stamp=at(0.1)), at(0.1))
    assert served.tick(at(0.1)).entries[0].stamp == at(0.1)


def test_the_clock_may_step_back_or_loop():
    served = service()
    served.receive(TOPIC, belief(stamp=at(10)), at(10))
    assert statuses(served, at(9.5)) == {"a": OK}
    assert heard(served, TOPIC, belief(stamp=at(9.5)), at(9.5))
    assert statuses(served, at(0)) == {}


def test_a_new_publisher_takes_over_and_two_at_once_conflict():
    served, seen = service(), []
    for turn, publisher in enumerate([1, 1, 2, 2, 1, 2] + [2] * 20):
        served.receive(TOPIC, belief(), at(turn / 10), publisher)
        seen.append(statuses(served, at(turn / 10))["a"])
    assert seen == [OK] * 4 + [CONFLICT] * 16 + [OK] * 6


@pytest.mark.parametrize("publishers", [[1, 2, 3, 4, 5, 1], [9, 1, 2, 1]])
def test_any_number_of_publishers_in_turn_conflict(publishers):
    served = service()
    for turn, publisher in enumerate(publishers):
        assert CONFLICT not in statuses(served, at(turn / 10)).values()
        served.receive(TOPIC, belief(), at(turn / 10), publisher)
    assert statuses(served, at(0.5)) == {"a": CONFLICT}


def test_instances_and_publishers_that_come_and_go_leave_nothing_to_their_successors():
    served = service(stale_after=0.25, forget_after=0.25)
    for turn in range(600):
        served.receive(TOPIC, belief("long", step=turn + 1, action="stop"), at(turn / 10))
        served.receive(f"/{turn}", belief(f"i{turn}", step=7, action="stop"), at(turn / 10), turn)
        found = {each.instance: explanation_fields(each) for each in served.tick(at(turn / 10)).entries}
        assert (found["long"]["influence_steps"], found[f"i{turn}"]["influence_steps"]) == (
            min(turn + 1, 30),
            1,
        )
    assert len(served.roster._instances) + len(served.roster._sources) < 500


def test_a_name_that_is_not_utf_8_is_explained_under_what_can_be_read_of_it():
    data = bytes(wire.encode(belief("ped#")))
    batch = Batch.of(
        [(at(0), Origin(TOPIC), data.replace(b"#", b"\xff", 1)), (at(0), Origin("/cut"), data[:-9])]
    )
    assert [(each.instance, each.status) for each in service().explain(batch, []).entries] == [
        ("ped\ufffd", OK),
        ("/cut", Status.INVALID_BELIEF),
    ]


@pytest.mark.parametrize("by_step", [False, True])
@pytest.mark.parametrize(
    ("numbers", "status"), [([5, 900, 6, 901, 7], CONFLICT), ([5, 7, 9, 11], OK), ([900, 901, 2, 3, 4], OK)]
)
def test_unnamed_publishers_conflict_only_if_one_could_not_have_sent_it_all(numbers, status, by_step):
    served = service()
    for turn, number in enumerate(numbers):
        message = belief(stamp=at(turn / 10), step=number * by_step)
        served.receive(TOPIC, message, at(turn / 10), Unnamed(0 if by_step else number))
    assert statuses(served, at(0.5)) == {"a": status}


def test_the_lists_of_unnamed_publishers_end_only_their_own_instances():
    served, live = service(), []
    for turn, names in enumerate(["ab", "xy", "", "bc", "y", "c"]):
        served.receive(TOPIC, BeliefArray([belief(name) for name in names]), at(turn / 10), Unnamed())
        live.append("".join(sorted(statuses(served, at(turn / 10)))))
    assert live == ["ab", "abxy", "abxy", "bcxy", "bcy", "cy"]


@pytest.mark.parametrize("lists", [("sa", "sx"), ("as", "xs"), ("sta", "stx")])
def test_an_id_in_the_lists_of_two_unnamed_publishers_ends_no_other(lists):
    served = service()
    for turn, names in enumerate(["a", "x", *lists, *lists]):
        served.receive(TOPIC, BeliefArray([belief(name) for name in names]), at(turn / 10), Unnamed())
        assert turn == 0 or {"a", "x"} <= statuses(served, at(turn / 10)).keys()


def test_an_instance_that_is_absent_from_its_array_has_ended():
    served = service()
    served.receive("other", BeliefArray([belief("z")]), at(0))
    served.receive(TOPIC, BeliefArray([belief("a"), belief("b"), belief("")], header(at(0))), at(0))
    assert list(statuses(served, at(0))) == ["z", "a", "b", f"{TOPIC}[2]"]
    (entry,) = heard(served, TOPIC, BeliefArray([belief("b", frame="")], header(at(0.2), "odom")), at(0.3))
    assert (entry.stamp, entry.frame) == (at(0.2), "odom")
    served.receive(TOPIC, BeliefArray([belief("a")], header(at(0.1))), at(0.3))
    assert list(statuses(served, at(0.3))) == ["z", "b"]
    served.receive(TOPIC, BeliefArray([]), at(0.4))
    assert list(statuses(served, at(0.4))) == ["z"]


def test_one_id_twice_in_an_array_is_a_conflict():
    served = service()
    served.receive(TOPIC, BeliefArray([belief("a"), belief("b"), belief("a")]), at(0))
    assert statuses(served, at(0)) == {"a": CONFLICT, "b": OK}


def test_past_the_limit_the_instances_heard_longest_ago_go():
    served = service(max_instances=2)
    for time, name in enumerate("abca"):
        served.receive(name, belief(name), at(time / 10))
    assert sorted(statuses(served, at(0.4))) == ["a", "c"]
    assert served.roster.counts.evicted == 1


def test_probe_and_floor_change_for_the_next_belief():
    served = service()
    served.serve({"light": tables("light")}, Config(probe="ks:1", floor=0.0))
    with pytest.raises(InputError, match=r"ge:0\.5"):
        served.serve({"light": tables("light")}, Config(probe="ge:0.5"))
    fields = explanation_fields(heard(served, TOPIC, belief(), at(0))[0])
    assert fields["probe"] == "ks:1"
    assert fields["opacity"] == pytest.approx(
        tables("light").explain(at_the_light(), "ks:1", floor=0).opacity
    )
