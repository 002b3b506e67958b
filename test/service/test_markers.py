import math

import pytest
from belief_messages import anchor, at, belief, heard, service
from served_models import at_the_light, tables

import sip_ros
from sip_ros.service.config import Config
from sip_ros.service.display.fields import explanation_fields
from sip_ros.service.display.markers import Painter
from sip_ros.service.display.sentences import put_into_words
from sip_ros.service.service import Service

LIGHT = [anchor("light", 5.0, "signal 7")]


def draw(*beliefs, painter=None, after=0):
    served = service()
    for message in beliefs:
        served.receive(message.instance, message, at(0))
    return (painter or Painter()).draw(served.tick(at(after)), served.config)


def at_x(drawing, x):
    return [mark for mark in drawing.marks if mark.x == x]


def test_two_instances_asking_about_one_object_give_the_brighter_mark():
    beliefs = [at_the_light(green) for green in (0.1, 0.3, 0.15)]
    opacities = tables("light").explain(beliefs).opacity[:, 0]
    (mark,) = at_x(
        draw(*(belief(str(n), probabilities=p, anchors=LIGHT) for n, p in enumerate(beliefs))), 5.0
    )
    assert opacities.min() < opacities.max() == pytest.approx(mark.alpha)
    assert (mark.text, mark.z) == ("?", Config.marker_height)


def test_the_binding_instance_stands_out_also_on_a_shared_object():
    (plain,) = at_x(draw(belief(anchors=LIGHT)), 5.0)
    dim = belief("b", probabilities=at_the_light(0.15), anchors=LIGHT, binding=True)
    for order in (1, -1):
        (shared,) = at_x(draw(*[belief(anchors=LIGHT), dim][::order]), 5.0)
        assert (shared.alpha, shared.color) == (plain.alpha, Config.binding_color)
        assert shared.size > plain.size


def test_calm_stale_and_unexplained_do_not_look_alike():
    assert draw(belief(probabilities=at_the_light(green=0), anchors=LIGHT)).marks == []
    (stale,) = draw(belief(anchors=LIGHT), after=2).marks
    (unknown,) = draw(belief(model="other", anchors=LIGHT)).marks
    assert (stale.text, unknown.text) == ("stale\na", "! unknown model\na")
    assert stale.color != unknown.color


def test_ids_are_stable_and_what_ends_is_deleted():
    painter = Painter()
    both = draw(belief("a"), belief("b"), painter=painter)
    one = draw(belief("b"), painter=painter)
    assert len({mark.id for mark in both.marks}) == len(both.marks)
    assert sorted(one.marks + one.deleted) == sorted(both.marks)
    assert painter.erase().deleted == one.marks
    assert painter.idle


@pytest.mark.parametrize(
    "anchors", [[], [anchor("light", math.nan)], [anchor("light", 1e300)], [anchor("x", 1)]]
)
def test_without_a_usable_anchor_marks_go_on_the_board(anchors):
    marks = draw(belief("a", anchors=anchors), belief("b", anchors=anchors)).marks
    assert len({(mark.x, mark.y) for mark in marks}) == len(marks)
    assert all(abs(mark.x) < 100 for mark in marks)
    assert {"?", "light\na", "light\nb"} <= {mark.text for mark in marks}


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
        (mark,) = [
            each for each in painter.draw(served.tick(now), served.config).marks if each.frame == "base_link"
        ]
        assert mark.x + 10 * (mark.time - at(0)) / 1e9 == pytest.approx(100)
        assert step == 0 or 40e6 < now - mark.time < (period + 1) * 1e8


@pytest.mark.parametrize(
    ("frame", "stamp"), [("map", at(0)), ("car1/odom", at(0)), ("base_link", 5), ("base_link", at(99))]
)
def test_a_fixed_frame_or_a_stamp_on_another_clock_takes_the_latest_transform(frame, stamp):
    assert {mark.time for mark in draw(belief("a", stamp, frame, anchors=LIGHT)).marks} == {0}


def test_cannot_tell_has_a_mark_a_status_and_a_sentence_of_its_own():
    served = Service({"light": sip_ros.build(tables("light").model, precision=50)})
    (entry,) = heard(served, "a", belief(anchors=LIGHT), at(0))
    (mark,) = Painter().draw(served.tick(at(0)), served.config).marks
    (stale,) = draw(belief(anchors=LIGHT), after=2).marks
    assert (mark.ns, mark.text, mark.color == stale.color) == ("cannot_tell", "cannot tell\na", False)
    fields = explanation_fields(entry, put_into_words(entry))
    assert (fields["status"], len(fields["shares"]), any(fields["opacity"])) == (7, 2, False)
    assert fields["status_text"].startswith("Cannot tell")
    assert fields["status_text"] in fields["if_it_knew"]
