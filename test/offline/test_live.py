"""A real node hears some beliefs, and a replay of the same beliefs must say the same."""

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("sip_ros.msg")

from rclpy.serialization import deserialize_message, serialize_message
from recordings import record, sip_ros_command
from ros_beliefs import belief, topic
from ros_peer import Peer
from ros_processes import Process, explainer, own_domain
from served_models import random_at_the_light
from sip_ros.msg import Belief, ExplanationArray, Vehicle

from sip_ros.node.inbox import take
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.republish import EXPLANATIONS, VEHICLE
from sip_ros.service.belief import stamp_of
from sip_ros.service.config import BELIEF

WORDED_ON_CHANGE = ("if_it_knew", "together", "why")  # their figures depend on when the ticks fell


def fields(explanation):
    names = set(explanation.get_fields_and_field_types()) - {*WORDED_ON_CHANGE, "header"}
    values = {name: getattr(explanation, name) for name in names}
    return {name: list(value) if hasattr(value, "typecode") else value for name, value in values.items()}


def answer(vehicle):
    return vehicle.action, vehicle.cause, vehicle.holders, vehicle.release, vehicle.shares, vehicle.text


def test_a_replay_gives_the_numbers_of_the_live_node(folder, tmp_path):
    config = tmp_path / "explainer.yaml"
    config.write_text(
        "/**/explainer: {ros__parameters: {stale_after: 50.0, forget_after: 100.0, window: 1.0}}"
    )
    generator, sent, live = np.random.default_rng(0), [], {}
    with (
        own_domain() as domain,
        Process(explainer(folder, "--config", config), domain) as node,
        Peer(domain) as peer,
    ):
        peer.watched.append(node)
        publisher = peer.connect(topic("a"), Belief)
        listener = peer.node.create_subscription(Vehicle, VEHICLE, print, 1000)
        peer.until(lambda: take(listener))
        for step in range(1, 16):
            message = belief("a", random_at_the_light(generator), stamp=peer.now(), step=step, action="stop")
            publisher.publish(message)
            sent.append((stamp_of(message.header), topic("a"), (BELIEF, serialize_message(message))))
            live[step] = fields(peer.explanation("a", such_that=lambda found, step=step: found.step == step))
        last = stamp_of(peer.ticks[-1].header)
        peer.until(lambda: stamp_of(peer.ticks[-1].header) > last + 3 * 10**8)
        steps = {stamp_of(tick.header): each.step for tick in list(peer.ticks) for each in tick.explanations}
        answers = [deserialize_message(taken[0], Vehicle) for taken in iter(lambda: take(listener), None)]
        said = {steps[time]: answer(each) for each in answers if (time := stamp_of(each.header)) in steps}
    # Two beliefs could fall within one tick, so the bag's clock gives each a tick of its own.
    spaced = [(time + k * 10**8, *rest) for k, (time, *rest) in enumerate(sent)]
    bag = record(tmp_path / "drive", spaced)
    sip_ros_command("replay", bag, "--tables", folder, "--config", config, "-o", tmp_path / "out.db3")
    with Bag(tmp_path / "out.db3") as out:
        arrays = [data for batch in out.read(lambda t: t.name == EXPLANATIONS) for _, _, data in batch]
        answered = [data for batch in out.read(lambda t: t.name == VEHICLE) for _, _, data in batch]
    assert len({text for *_, text in said.values()}) > 3
    assert said == {
        each.step: answer(deserialize_message(data, Vehicle))
        for array, data in zip(arrays, answered, strict=True)
        for each in deserialize_message(array, ExplanationArray).explanations
    }
    found = [e for data in arrays for e in deserialize_message(data, ExplanationArray).explanations]
    replayed = {explanation.step: fields(explanation) for explanation in found}
    assert any(live[15]["influence"])
    assert replayed.keys() == live.keys()
    for step in live:
        for name, value in live[step].items():
            assert replayed[step][name] == pytest.approx(value, abs=1e-9), (step, name)
