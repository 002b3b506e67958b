import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("sip_ros.msg")
from ros_beliefs import belief, topic
from ros_peer import Peer
from ros_processes import Process, explainer, own_domain
from served_models import tables_folder

import sip_ros


def test_a_slow_model_is_named_and_the_others_have_many_ticks_for_each_of_its_lookups(tmp_path):
    shutil.copy(tables_folder() / "light.tables", tmp_path)
    many = sip_ros.build(sip_ros.load_model(Path(__file__).with_name("eight_cars.yaml")), seconds=1)
    many.save(tmp_path / "many.tables")
    vague, steps = np.kron([1, 0], np.full(256, 1 / 256)), iter(range(1, 10**6))
    command = explainer(tmp_path, probe="my:3", stale_after=30.0, forget_after=30.0)
    with own_domain() as domain, Process(command, domain) as node, Peer(domain) as peer:
        peer.watched = [node]
        peer.feed(topic("light"), belief("light"))
        peer.feed(topic("many"), lambda: belief("many", vague, model="many", step=next(steps)))
        first = peer.until(
            lambda: "many" in peer.explained and peer.explained["many"].shares and peer.explained["many"]
        )
        peer.until(lambda: "the model 'many' takes" in peer.status.message)
        assert "light" not in peer.status.message
        ticks = [{each.instance: each for each in tick.explanations} for tick in peer.next_ticks(20)]
        assert all(tick["light"].status == 0 for tick in ticks)
        assert len({tick["many"].step for tick in ticks}) <= 10
        node.send(signal.SIGTERM)  # in the middle of a lookup
        assert node.wait() == 0
    assert first.shares == pytest.approx(many.explain(vague, "my:3").shares)
