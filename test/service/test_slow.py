import threading
import time

import pytest
from belief_messages import anchor, at, belief, heard, service
from served_models import at_the_light, tables

from sip_ros.service.display.fields import explanation_fields
from sip_ros.service.entry import Entries
from sip_ros.service.slow import SlowModels
from sip_ros.service.status import Status


class Ticks:
    """`light` and `tiger`, each with one instance."""

    def __init__(self, rehearsed):
        self.served, self.rehearsed, self.step = service(), rehearsed, 0
        self.slow = SlowModels(self.served)

    def next(self, seconds=0.1):
        self.step += 1
        now = at(self.step * seconds)
        self.slow.sort(self.rehearsed)
        light = belief("light", now, "odom", step=self.step, action="stop", anchors=[anchor("light", 1.0)])
        tiger = belief("tiger", now, model="tiger", probabilities=[0.5, 0.5], step=self.step)
        arrivals = [heard(self.served, each.instance, each, now)[0] for each in (light, tiger)]
        return {
            each.instance: each
            for each in self.slow.complete(self.served.tick(now), Entries.of(arrivals)).entries
        }

    def until_done(self):
        while (entries := self.next(0.0001))["light"].status != Status.OK:
            time.sleep(0.01)
        return entries["light"]


def test_a_model_that_is_set_apart_gives_the_same_numbers():
    entry = Ticks({"light": 1.0}).until_done()
    assert (entry.frame, len(entry.belief.anchors)) == ("odom", 1)
    assert explanation_fields(entry)["shares"] == pytest.approx(
        tables("light").explain(at_the_light()).shares
    )


def test_while_its_lookup_lasts_the_others_go_on_and_it_turns_stale(monkeypatch):
    ticks, release, lookup = Ticks({"light": 1.0}), threading.Event(), tables("light").step
    ticks.until_done()
    monkeypatch.setattr(tables("light"), "step", lambda *a, **k: release.wait(60) and lookup(*a, **k))
    shown = [ticks.next() for _ in range(40)]
    release.set()
    assert [tick["tiger"].belief.step for tick in shown] == list(range(ticks.step - 39, ticks.step + 1))
    assert shown[-1]["light"].status == Status.STALE
    assert "the model 'light' takes" in shown[-1]["light"].reason


def test_a_model_that_turns_out_slow_is_set_apart_and_named(monkeypatch):
    ticks, lookup = Ticks({}), tables("light").step

    def laborious(*arguments, **options):
        end = time.thread_time() + 0.05
        while time.thread_time() < end:
            pass
        return lookup(*arguments, **options)

    ticks.next()
    ticks.served.routes.engines["tiger"].take_cost()  # that of compiling
    monkeypatch.setattr(tables("light"), "step", laborious)
    ticks.next()
    ticks.until_done()
    ticks.next()
    assert [engine.apart for engine in ticks.served.routes.engines.values()] == [True, False]
    assert ["'light'" in text for text in ticks.slow.warnings()] == [True]
