"""The list, `--at`, the table, `mine` and `build` read one record, so they cannot disagree."""

import csv
import json

import numpy as np
import pytest
from belief_messages import anchor, at, belief
from recordings import record, sip_ros_command
from served_models import at_the_light

DOUBT = at_the_light(0.5, 0.05)


@pytest.fixture
def lines(folder):
    def run(name, bag, *more, kind, status=0):
        printed = sip_ros_command(
            name, bag, "--tables", folder, "--json", *more, status=status
        ).stdout.splitlines()
        return [line for line in map(json.loads, printed) if line["kind"] == kind]

    return run


def waiting(path, stamp=at, action="stop", probabilities=DOUBT, **fields):
    fields |= {"probabilities": probabilities, "action": action}
    return record(path, [(at(k / 10), "/b", belief(stamp=stamp(k / 10), **fields)) for k in range(300)])


@pytest.mark.parametrize(("stamp", "fresh"), [(lambda _: at(0), 16), (lambda time: at(time - 2), 0)])
def test_frozen_and_late_beliefs_are_stale_everywhere(lines, tmp_path, stamp, fresh):
    bag = waiting(tmp_path / "bag.mcap", stamp)
    assert [line["status"] for line in lines("replay", bag, "--at", "20", kind="explanation")] == [1]
    mined = lines("mine", bag, "--no-resume", kind="moment", status=0 if fresh else 2)
    for listed in (lines("replay", bag, kind="hesitation"), mined):
        assert sum(line["seconds"] for line in listed) == pytest.approx(fresh / 10)
    lines("replay", bag, "-o", tmp_path / "a.csv", kind="")
    with (tmp_path / "a.csv").open() as file:
        assert sum(row["status"] == "stale" for row in csv.DictReader(file)) == 300 - fresh


def test_with_no_action_every_answer_names_the_same_cause(lines, tmp_path):
    bag = waiting(tmp_path / "bag.mcap", action="")
    (listed,), (shown,) = (
        lines("replay", bag, kind="hesitation"),
        lines("replay", bag, "--at", "2", kind="explanation"),
    )
    opening = "No action was reported; the tables would be waiting for"
    assert listed["text"] == f"{opening} 30.0 s because it was unsure whether the traffic light was green."
    assert shown["because"] == f"{opening} 2 s because it is unsure whether the traffic light is green."


def test_once_a_planner_has_named_an_action_an_instance_with_none_does_not_act(lines, tmp_path):
    messages = [(at(0), "/b", belief("other", at(0), action="go", probabilities=at_the_light(1, 0)))]
    messages += [(at(k / 10), "/b", belief(stamp=at(k / 10), probabilities=DOUBT)) for k in range(1, 300)]
    bag = record(tmp_path / "bag.mcap", messages)
    assert lines("replay", bag, kind="hesitation") == []
    assert [line["because"] for line in lines("replay", bag, "--at", "25", kind="explanation")] == [""]


def test_an_anchor_that_is_not_drawn_is_no_place(lines, tmp_path):
    bag = waiting(tmp_path / "bag.mcap", anchors=[anchor("light", 1e10)])
    assert [line["position"] for line in lines("replay", bag, kind="hesitation")] == [None]


def test_build_takes_the_beliefs_that_the_node_explains(tmp_path):
    for number, (probabilities, code) in enumerate([(0.99 * DOUBT, 0), (np.full(24, 1 / 24), 2)]):
        bag = waiting(tmp_path / f"{number}.mcap", probabilities=probabilities)
        sip_ros_command("build", "light", "--beliefs", bag, "-o", tmp_path / "a.tables", status=code)
