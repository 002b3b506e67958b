"""The time limit. That it is kept is shown by benchmarks/builds.py."""

import itertools
import math
import re

import pytest
import reference_values as reference

import sip_ros
from sip_ros import InputError


def test_too_short_a_limit_is_refused_before_any_work_with_one_that_will_do(monkeypatch):
    model = reference.model("tiger")
    monkeypatch.setattr("sip_ros.precompute.least_time.BRIEF_SECONDS", 0.0)
    with monkeypatch.context() as patch:
        patch.setattr("sip_ros.precompute.build.pose", None)
        with pytest.raises(InputError, match=r"longer than 3 s.*--time \d+") as refusal:
            sip_ros.build(model, seconds=3, spent=2.99)
    enough = int(re.search(r"--time (\d+)", str(refusal.value))[1])
    assert sip_ros.build(model, seconds=enough, spent=2.99).probes


def test_time_that_was_spent_already_counts():
    assert sip_ros.build(reference.model("tiger"), spent=60).packed.record.stopped_by == "time"


def test_no_limit_is_a_limit_too():
    assert sip_ros.build(reference.model("tiger"), seconds=math.inf).packed.record.stopped_by == "precision"


def test_on_a_clock_that_races_a_build_ends_within_its_limit(monkeypatch):
    """Each look at the clock takes a tenth of a second, so whatever goes on past a deadline shows."""
    monkeypatch.setattr("sip_ros.clock.now", now := itertools.count(step=0.1).__next__)
    tables = sip_ros.build(reference.model("signal"), precision=1e-4, seconds=30)
    assert tables.packed.record.stopped_by == "time"
    assert 20 < now() <= 33
