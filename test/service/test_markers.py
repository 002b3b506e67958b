import math
from pathlib import Path

import pytest
import yaml
from belief_messages import anchor, at, belief, heard, service
from served_models import at_the_light, tables

import sip_ros
from sip_ros.service.config import Config
from sip_ros.service.display.fields import explanation_fields
from sip_ros.service.display.markers import Painter
from sip_ros.service.display.sentences import put_into_words
from sip_ros.service.service import Service

LIGHT = [anchor("light", 5.0, "signal 7")]


def draw(*beliefs, painter=None, after=0, **parameters):
    served = service(**parameters)
    for message in beliefs:
        served.receive(message.instance, message, at(0))
    return (painter or Painter()).draw(served.tick(at(after)), served.config)


def of(drawing, ns):
    return [mark for mark in drawing.marks if mark.ns == ns]


def at_x(drawing, x, ns="questions"):
    return [mark for mark in of(drawing, ns) if mark.x == x]


def words(mark):
    return " ".join(mark.text.split())


def junction(name, x, green=0.5, **fields):
    anchors = [anchor("light", x), anchor("oncoming", x + 20)]
    return belief(name, probabilities=at_the_light(green), anchors=anchors, **fields)


def test_a_light_that_may_have_turned_is_brighter_than_the_oncoming_car():
    drawing = draw(junction("a", 5.0, action="stop"))
    (light,), (car,) = at_x(drawing, 5.0), at_x(drawing, 25.0)
    assert [light.alpha, car.alpha] == tables("light").explain(at_the_light()).opacity.tolist()
    assert light.alpha > 0.5 > car.alpha > 0
    assert [words(mark) for mark in of(drawing, "labels")] == [
        "the traffic light is green: 50% likely",
        "unsure of the oncoming car",
    ]
    (sentence,) = of(drawing, "vehicle")
    assert sentence.frame == "base_link"
    assert "unsure whether the traffic light is green" in words(sentence)


def test_a_light_that_is_settled_as_red_has_a_caption_and_no_question():
    drawing = draw(junction("a", 5.0, green=0, action="stop"))
    assert of(drawing, "questions") == []
    (caption,) = at_x(drawing, 5.0, "labels")
    assert (words(caption), caption.color) == ("the traffic light is red: 100% likely", Config.binding_color)


def test_a_holder_stands_out_even_from_an_instance_with_more_at_stake():
    greens = 0.1, 0.99
    unsure = tables("light").explain([at_the_light(green) for green in greens])
    assert unsure.action.tolist()[0] == "stop" != unsure.action.tolist()[1]
    drawing = draw(
        junction("a", 5.0, greens[0], action="stop"), junction("b", 100.0, greens[1], action="edge")
    )
    (held,), others = at_x(drawing, 5.0), [mark for mark in of(drawing, "questions") if mark.x >= 100]
    assert unsure.opacity[1].max() > held.alpha == unsure.opacity[0, 0]
    assert others
    for other in others:
        assert (other.alpha < held.alpha, other.size < held.size, other.color != held.color) == (True,) * 3


def test_instances_that_do_not_act_are_drawn_only_on_request():
    beliefs = junction("a", 5.0, action="stop"), junction("b", 100.0)
    assert max(mark.x for mark in draw(*beliefs).marks) < 100
    assert at_x(draw(*beliefs, mark_all=True), 100.0)
    assert [words(mark) for mark in of(draw(*beliefs, after=2), "stale")] == ["stale a"]
    assert of(draw(beliefs[0], junction("b", 100.0, model="other")), "unexplained")


def test_two_instances_asking_about_one_object_give_the_brighter_mark():
    beliefs = [at_the_light(green) for green in (0.1, 0.3, 0.15)]
    opacities = tables("light").explain(beliefs).opacity[:, 0]
    drawing = draw(*(belief(str(n), probabilities=p, anchors=LIGHT) for n, p in enumerate(beliefs)))
    (mark,), (_,) = at_x(drawing, 5.0), at_x(drawing, 5.0, "labels")
    assert opacities.min() < opacities.max() == pytest.approx(mark.alpha)
    assert (mark.text, mark.z) == ("?", Config.marker_height)


def test_a_fact_that_two_instances_need_has_the_chance_that_the_sentence_gives():
    drawing = draw(belief("a", anchors=LIGHT), belief("b", anchors=LIGHT))
    (caption,), (sentence,) = at_x(drawing, 5.0, "labels"), of(drawing, "vehicle")
    assert "50% likely" in words(caption)
    assert "50% likely" in words(sentence)


def test_a_crowd_has_few_captions_and_neighbours_share_one():
    far = draw(*(junction(str(n), 50.0 * n) for n in range(30)))
    assert (len(of(far, "questions")), len(of(far, "labels"))) == (60, 8)
    near = draw(junction("a", 5.0, 0.5), junction("b", 6.0, 0.4))
    (caption,) = [mark for mark in of(near, "labels") if mark.x < 10]
    assert "50% likely" in caption.text
    assert "40% likely" in caption.text


def test_stale_and_unexplained_do_not_look_alike():
    stale, said = draw(belief(anchors=LIGHT), after=2).marks
    unknown, _ = draw(belief(model="other", anchors=LIGHT)).marks
    assert (stale.text, unknown.text) == ("stale\na", "! unknown model\na")
    assert stale.color != unknown.color
    assert said.text.startswith("Cannot tell")


def test_ids_are_stable_and_what_ends_is_deleted():
    painter = Painter()
    both = draw(belief("a"), belief("b"), painter=painter)
    one = draw(belief("b"), painter=painter)
    assert len({mark.id for mark in both.marks}) == len(both.marks)
    assert sorted(mark.id for mark in one.marks + one.deleted) == sorted(mark.id for mark in both.marks)
    assert painter.erase().deleted == one.marks
    assert painter.idle
    assert draw().marks == []


@pytest.mark.parametrize(
    "anchors", [[], [anchor("light", math.nan)], [anchor("light", 1e300)], [anchor("x", 1)]]
)
def test_without_a_usable_anchor_marks_go_on_the_board(anchors):
    marks = draw(belief("a", anchors=anchors), belief("b", anchors=anchors)).marks
    assert len({(mark.x, mark.y) for mark in marks}) == len(marks)
    assert all(abs(mark.x) < 100 for mark in marks)
    assert {"?", "the traffic light", "a", "b"} <= {mark.text for mark in marks}


def test_the_shipped_view_fits_a_board_of_twenty_with_faults_first():
    crowd = [belief(f"b{n:02}", probabilities=at_the_light(0.99), action="edge") for n in range(18)]
    drawing = draw(*crowd, belief("holder", action="stop"), belief("wrong", model="other"))
    left = min(mark.x for mark in drawing.marks)
    rows = [mark.text for mark in sorted(at_x(drawing, left, "labels"), key=lambda mark: -mark.y)]
    assert rows == ["wrong", "holder", *(each.instance for each in crowd)]
    assert max(drawing.marks, key=lambda mark: mark.y).ns == "vehicle"
    assert {mark.frame for mark in drawing.marks} == {"map"}
    settings = yaml.safe_load((Path(__file__).parents[2] / "config/explainer.rviz").read_text())
    distance = settings["Visualization Manager"]["Views"]["Current"]["Distance"] - Config.marker_height
    half = distance * math.tan(math.pi / 8)  # RViz's view is 45 degrees high, and here 800 pixels
    for mark in drawing.marks:
        assert abs(mark.y) + mark.size / 2 < half
        assert mark.size / half * 400 >= 20


def test_the_sentence_can_be_moved_or_switched_off():
    assert (
        of(draw(junction("a", 5.0), vehicle_frame="/car1/base_link"), "vehicle")[0].frame == "car1/base_link"
    )
    assert of(draw(junction("a", 5.0), vehicle_frame=""), "vehicle")[0].frame == "map"
    assert of(draw(junction("a", 5.0), sentences=False), "vehicle") == []


@pytest.mark.parametrize("period", [1, 10])
def test_in_a_moving_frame_a_mark_stays_on_its_object(period):
    """The vehicle drives at 10 m/s towards a light at 100 m. RViz has each transform 40 ms after its time."""
    served, painter = service(), Painter()
    for step in range(30):
        if step % period == 0:
            stamp = at(step / 10)
            served.receive(
                "a", belief("a", stamp, "base_link", anchors=[anchor("light", 100.0 - step)]), stamp
            )
        now = at(step / 10 + 0.01)
        drawing = painter.draw(served.tick(now), served.config)
        (mark,) = [each for each in of(drawing, "questions") if each.frame == "base_link"]
        assert [each.time for each in at_x(drawing, mark.x, "labels")] == [mark.time]
        assert mark.x + 10 * (mark.time - at(0)) / 1e9 == pytest.approx(100)
        assert step == 0 or 40e6 < now - mark.time < (period + 1) * 1e8


@pytest.mark.parametrize(
    ("frame", "stamp"),
    [("map", at(0)), ("car1/odom", at(0)), ("utm", at(0)), ("base_link", 5), ("base_link", at(99))],
)
def test_a_fixed_frame_or_a_stamp_on_another_clock_takes_the_latest_transform(frame, stamp):
    assert {mark.time for mark in draw(belief("a", stamp, frame, anchors=LIGHT)).marks} == {0}


def test_cannot_tell_has_a_mark_a_status_and_a_sentence_of_its_own():
    served = Service({"light": sip_ros.build(tables("light").model, precision=50)})
    (entry,) = heard(served, "a", belief(anchors=LIGHT), at(0))
    (mark,) = of(Painter().draw(served.tick(at(0)), served.config), "cannot_tell")
    (stale,) = of(draw(belief(anchors=LIGHT), after=2), "stale")
    assert (mark.ns, mark.text, mark.color == stale.color) == ("cannot_tell", "cannot tell\na", False)
    fields = explanation_fields(entry, put_into_words(entry))
    assert (fields["status"], len(fields["shares"]), any(fields["opacity"])) == (7, 2, False)
    assert fields["status_text"].startswith("Cannot tell")
    assert fields["status_text"] in fields["if_it_knew"]
