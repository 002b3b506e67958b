"""One explainer process, put through everything that its inputs and outputs can do to it."""

import array
import itertools
import math
import time

import numpy as np
import pytest
from belief_messages import heard, service

pytest.importorskip("sip_ros.msg")
from rclpy.qos import qos_profile_sensor_data
from ros_beliefs import CAR_X, LIGHT_X, belief, time_of, topic
from ros_peer import Peer
from ros_processes import ROOT, Process, explainer, own_domain, python
from served_models import at_the_light, random_at_the_light, tables, tables_folder
from sip_ros.msg import Belief, BeliefArray, Explanation
from std_msgs.msg import Float32MultiArray, String

from sip_ros.service.display.fields import explanation_fields
from sip_ros.service.status import Status

OTHER_NODE = ROOT / "test" / "support" / "other_node.py"
# A huge message loses fragments, which by default are sent again only every three seconds.
EAGER_RESENDING = """<profiles xmlns="http://www.eprosima.com">
<data_writer profile_name="eager" is_default_profile="true"><times>
  <heartbeat_period><sec>0</sec><nanosec>5000000</nanosec></heartbeat_period>
</times></data_writer></profiles>"""
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
PARAMETERS = """
explainer:
  ros__parameters:
    stale_after: 0.8
    forget_after: 1.2
    mark_all: true  # once one test has named an action, the beliefs of the others no longer act
    inputs:
      mine: {topic: /planner/state, model: light, probabilities: data, anchors: {light: [7.0, 0.0, 0.0]}}
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    (config := tmp_path_factory.mktemp("node") / "parameters.yaml").write_text(PARAMETERS)
    with (
        own_domain() as domain,
        Process(explainer(tables_folder(), "--config", config), domain, limit=600) as node,
        Peer(domain) as peer,
    ):
        peer.domain, peer.watched = domain, [node]
        peer.next_ticks(1)
        yield peer
        assert "Traceback" not in node.output
        assert "PROFILES_FILE" not in node.output


@pytest.fixture
def peer(running):
    """Every test ends by showing that no marker outlives its instance. The sentence stays, to tell of the silence."""
    yield running
    running.hush()
    running.until(lambda: not running.explained and {ns for ns, _ in running.display.shown} <= {"vehicle"})


def count(peer, key):
    return int(peer.until(lambda: peer.health)[key])


def test_the_service_and_the_message_agree_on_fields_and_statuses():
    fields = explanation_fields(heard(service(), "/unknown", Belief(), 1)[0])
    assert {"header", *fields} == Explanation.get_fields_and_field_types().keys()
    assert all(getattr(Explanation, status.name) == status for status in Status)


def test_twenty_topics_are_explained_on_every_tick_with_the_numbers_of_the_python_api(peer):
    generator, sent = np.random.default_rng(0), {}

    def planner(name, model):
        steps = itertools.count(1)

        def make():
            step = next(steps)
            sent[name, step] = random_at_the_light(generator)
            return belief(name, sent[name, step], model=model, step=step, stamp=peer.now())

        return make

    for number in range(20):
        qos = qos_profile_sensor_data if number < 10 else 10  # best effort, and reliable
        peer.feed(topic(f"p{number}"), planner(f"p{number}", ("light", "signal")[number % 2]), qos)
    peer.until(lambda: len(peer.explained) == 20)
    ticks = peer.next_ticks(15)
    for tick in ticks:
        assert [found.status for found in tick.explanations] == [0] * 20
        for found in tick.explanations:
            expected = tables(found.model).explain(sent[found.instance, found.step])
            assert (found.action, found.features) == (expected.action, list(tables(found.model).features))
            for name in ("shares", "opacity", "value", "total", "ceiling", "error"):
                assert np.array_equal(getattr(found, name), getattr(expected, name))
    assert ticks[-1].explanations[0].step > ticks[0].explanations[0].step
    peer.until(lambda: peer.health["instances ok"] == "20")
    assert float(peer.health["latency p99 (ms)"]) >= float(peer.health["latency p50 (ms)"]) > 0


def test_a_red_light_raises_no_question_until_it_may_have_turned_green(peer):
    for model, x in (("light", LIGHT_X), ("signal", LIGHT_X + 10)):
        peer.feed(topic(model), belief(model, at_the_light(green=0), model=model, x=x))
    for model in ("light", "signal"):
        assert peer.explanation(model).status_text == "Nothing is worth knowing."
    peer.next_ticks(2)
    assert peer.display.questions() == {}

    for model, x in (("light", LIGHT_X), ("signal", LIGHT_X + 10)):
        peer.feed(topic(model), belief(model, at_the_light(green=0.5), model=model, x=x))
    questions = peer.until(lambda: len(peer.display.questions()) == 4 and peer.display.questions())
    for shift in (0, 10):
        assert questions[LIGHT_X + shift] > 0.5
        assert questions[LIGHT_X + shift] > questions[CAR_X + shift] > 0
    found = peer.explanation("light", such_that=lambda found: "If it knew" in found.if_it_knew)
    assert found.why == tables("light").why(at_the_light(), brief=True).text


def test_the_example_publisher_and_a_foreign_type_are_explained(peer):
    peer.feed("/planner/state", Float32MultiArray(data=at_the_light()))
    peer.feed(topic("text"), String())
    with Process(python(ROOT / "examples" / "publisher.py"), peer.domain):
        assert peer.explanation(topic("junction")).shares == pytest.approx(
            tables("light").explain(at_the_light()).shares
        )
        assert peer.explanation("/planner/state").opacity[0] > 0
        peer.until(lambda: 7.0 in peer.display.questions() and len(peer.display.questions()) >= 2)
        peer.until(lambda: "std_msgs/msg/String" in peer.status.message)


def test_every_step_of_a_burst_counts_once_and_a_gap_shows(peer):
    publisher = peer.connect(topic("steps"), Belief)
    for step in (1, 2, 2, 3, 6, 7):
        publisher.publish(belief("steps", step=step, action="stop"))
    found = peer.explanation("steps", such_that=lambda found: found.step == 7)
    assert (found.influence_steps, found.influence_missed) == (5, 2)
    assert found.because == "It is waiting because it is unsure whether the traffic light is green."
    peer.node.destroy_publisher(publisher)


def test_a_publisher_starts_late_dies_and_restarts(peer):
    command = python(OTHER_NODE, topic("mortal"), "mortal")
    with Process(command, peer.domain) as first:
        peer.explanation("mortal")
        first.kill()
        peer.explanation("mortal", Explanation.STALE)
        peer.until(lambda: peer.display.of("stale") and not peer.display.questions())
    with Process(command, peer.domain):
        peer.explanation("mortal")
        assert all(tick.explanations[0].status == 0 for tick in peer.next_ticks(3))


def test_a_subscriber_that_stops_reading_holds_nothing_up(peer):
    peer.feed(topic("crowd"), BeliefArray(beliefs=[belief(f"c{number}") for number in range(60)]))
    with Process(python(OTHER_NODE), peer.domain) as listener:
        peer.until(lambda: "heard" in listener.output and len(peer.explained) == 60)
        peer.next_ticks(25)  # five times what the explainer's queue holds
        peer.until(lambda: [found.status for found in peer.explained.values()] == [0] * 60)


def test_instances_of_an_array_end_when_they_are_absent(peer):
    peer.feed(
        topic("all"), BeliefArray(beliefs=[belief("a", binding=True, action="go"), belief("b", x=200.0)])
    )
    assert peer.explanation("a").action_differs
    peer.until(lambda: 200.0 in peer.display.questions())
    sizes = {marker.pose.position.x: marker.scale.z for marker in peer.display.of("questions")}
    assert sizes[LIGHT_X] > sizes[200.0]
    peer.ticks.clear()
    peer.feed(topic("all"), BeliefArray(beliefs=[belief("a")]))
    peer.until(lambda: list(peer.explained) == ["a"] and 200.0 not in peer.display.questions())
    assert all(found.status == 0 for tick in peer.ticks for found in tick.explanations)


def test_each_fault_shows_in_the_message_on_screen_and_in_diagnostics(peer):
    faults = {
        "model": (belief("model", model="other"), Status.UNKNOWN_MODEL),
        "hash": (belief("hash", model_hash="0123"), Status.WRONG_HASH),
        "nan": (belief("nan", [math.nan] * 24), Status.INVALID_BELIEF),
        "short": (belief("short", [1.0]), Status.INVALID_BELIEF),
        "odd": (belief("odd", x=math.nan, frame="", observation=[math.nan], stamp=time_of(-5)), Status.OK),
        "frameless": (belief("frameless", frame=""), Status.OK),
    }
    for name, (message, _) in faults.items():
        peer.feed(topic(name), message)
    for name, (_, status) in faults.items():
        found = peer.explanation(name, status)
        assert np.isfinite([*found.shares, *found.opacity, *found.influence, found.total, found.value]).all()
        assert found.status_text
    peer.until(lambda: len(peer.display.of("unexplained")) == 4 and LIGHT_X in peer.display.questions())
    peer.feed(topic("flying"), belief("flying", action="fly"))
    peer.until(lambda: "action 'fly' is none of light's" in peer.status.message)
    peer.until(lambda: "1 unknown model; 1 wrong hash; 2 invalid belief" in peer.status.message)
    assert peer.status.level == peer.status.WARN
    assert "0123" in peer.health["instance hash"]
    assert count(peer, "rejected") >= 4


def test_two_publishers_with_one_id_conflict_and_draw_no_question(peer):
    peer.feed(topic("one"), belief("across"))
    peer.feed(topic("two"), belief("across"))
    steps, rivals = itertools.count(1), itertools.count(500)  # which is all that Cyclone leaves to go by
    peer.feed(topic("shared"), lambda: belief("within", step=next(steps)))
    rival = peer.node.create_publisher(Belief, topic("shared"), 10)
    peer.feeds["rival"] = (rival, lambda: belief("within", step=next(rivals)))
    for name in ("across", "within"):
        assert not peer.explanation(name, Explanation.CONFLICT).opacity
    peer.until(lambda: len(peer.display.of("unexplained")) == 2)
    assert peer.display.questions() == {}
    peer.hush("rival", topic("two"))
    peer.until(lambda: [found.status for found in peer.explained.values()] == [0, 0])


@pytest.mark.parametrize("kind", [Belief, BeliefArray])
def test_two_publishers_on_one_topic_are_both_explained_and_neither_is_accused(peer, kind):
    before, name = count(peer, "dropped"), topic(f"both{kind.__name__}")
    publishers = [peer.node.create_publisher(kind, name, 10) for _ in "ab"]
    peer.until(lambda: all(publisher.get_subscription_count() for publisher in publishers))
    peer.next_ticks(2)
    for instance, publisher, steps in zip(
        "ab", publishers, (itertools.count(1), itertools.count(900)), strict=True
    ):

        def make(instance=instance, steps=steps):
            one = belief(instance, step=next(steps), stamp=peer.now())
            return one if kind is Belief else BeliefArray(beliefs=[one])

        peer.feeds[instance] = (publisher, make)
    peer.until(lambda: len(peer.explained) == 2)
    for tick in peer.next_ticks(15):
        assert {found.instance: found.status for found in tick.explanations} == {"a": 0, "b": 0}
    assert count(peer, "dropped") == before


def test_stamps_out_of_order_or_in_the_future(peer):
    before, publisher = count(peer, "out of order"), peer.connect(topic("order"), Belief)
    for step, ahead in ((2, 0), (1, -0.2)):
        publisher.publish(belief("order", step=step, stamp=time_of(time.time() + ahead)))
    assert peer.explanation("order").step == 2
    publisher.publish(belief("order", step=3, stamp=time_of(time.time() + 3600)))
    peer.explanation("order", such_that=lambda found: found.step == 3)
    publisher.publish(belief("order", step=4, stamp=peer.now()))
    peer.explanation("order", such_that=lambda found: found.step == 4)
    peer.until(lambda: count(peer, "out of order") == before + 1)
    peer.node.destroy_publisher(publisher)


def test_a_flood_loses_its_oldest_messages_and_says_so(peer):
    before, publisher = count(peer, "dropped"), peer.connect(topic("flood"), Belief)
    message, steps = belief("flood"), itertools.count(1)

    def burst():
        for message.step in itertools.islice(steps, 200):
            publisher.publish(message)
        return count(peer, "dropped") > before

    peer.until(burst)
    assert "past its capacity" in peer.status.message
    message.step = next(steps)
    peer.feeds["flood"] = (publisher, lambda: message)
    peer.explanation("flood", such_that=lambda found: found.step == message.step)


def test_a_message_of_100_mb_is_refused_and_the_others_go_on(tmp_path):
    (profile := tmp_path / "profile.xml").write_text(EAGER_RESENDING)
    planner = python(OTHER_NODE, topic("huge"), "huge", 12_500_000)
    with (
        own_domain() as domain,
        Process(explainer(tables_folder(), reliability="reliable"), domain) as node,
        Process(planner, domain, **dict.fromkeys(PROFILE_VARIABLES, str(profile))),
        Peer(domain) as peer,
    ):
        peer.watched = [node]
        peer.feed(topic("small"), belief("small"))
        assert "100.0 MB" in peer.explanation(topic("huge"), Explanation.INVALID_BELIEF).status_text
        peer.explanation("small")


def test_a_message_of_100_mb_that_is_lost_on_the_way_harms_nothing(peer):
    peer.feed(topic("small"), belief("small"))
    publisher = peer.connect(topic("huge"), Belief)
    publisher.publish(Belief(model="light", probabilities=array.array("d", bytes(100_000_000))))
    peer.feeds["huge"] = (publisher, lambda: belief("after"))
    peer.explanation("after")
    peer.explanation("small")
