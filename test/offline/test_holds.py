"""Holds in a drive with planted events, through every command that shows them."""

import json
import weakref

import pytest
from belief_messages import at, belief, service
from planted_drive import DOUBT, GHOST, RED, SILENCE, STALL, filtered, planted_drive
from recordings import record, sip_ros_command
from rosbags.highlevel import AnyReader
from served_models import INSIDE, at_the_light
from vehicles import built_in

from sip_ros.explain.vehicle.answer import Fact
from sip_ros.offline import feed
from sip_ros.offline.endings import changed
from sip_ros.offline.holds import Holds
from sip_ros.service.belief import BeliefArray
from sip_ros.service.config import Config


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    for name in ("light", "pedestrian"):
        built_in(name).save(folder / f"{name}.tables")
    return folder


@pytest.fixture(scope="module", params=[False, True], ids=["proposals", "executed"])
def planted(request, tmp_path_factory):
    return record(tmp_path_factory.mktemp("planted") / "drive.mcap", planted_drive(request.param))


@pytest.fixture
def lines(served):
    def run(bag, *more, kind="hold", name="replay"):
        printed = sip_ros_command(name, bag, "--tables", served, "--json", *more).stdout.splitlines()
        return [line for line in map(json.loads, printed) if line["kind"] == kind]

    return run


def test_each_event_is_one_hold_of_its_length_and_cause(lines, planted):
    ghost, silence, red, stall, doubt = holds = lines(planted)
    assert [hold["causes"] for hold in holds] == [
        {"belief": 15},
        pytest.approx({"no_input": 10.5, "belief": 3.5}),  # a belief stands for 1.5 s
        {"belief": 8},
        {"planner": 6},
        {"doubt": 5},
    ]
    assert [hold["start_offset"] for hold in holds] == [GHOST[0], SILENCE[0] - 1, RED[0], STALL[0], DOUBT[0]]
    assert [hold["holders"] for hold in (ghost, red, stall, doubt)] == [
        ["pedestrian2"],
        ["light0"],
        [],
        ["pedestrian0", "pedestrian1"],
    ]
    assert silence["text"] == "Cannot tell: no belief from light0, light1 and 8 more for 12 s."
    assert stall["text"] == "Waiting, though its models ask only to go."
    assert red["ending"] == "It ended when its belief that the traffic light is red was down to 0%."
    assert doubt["ending"].endswith("out of the way (100%). What it feared was never confirmed.")
    assert [len(hold["surprises"]) for hold in holds] == [1, 0, 0, 0, 0]
    assert "the pedestrian is in the road went from 0% to 97%" in ghost["surprises"][0]["text"]
    assert (ghost["object_id"], ghost["position"]) == ("object6", [605, 0])
    assert lines(planted, kind="summary")[0]["warnings"] == []


def test_the_list_a_moment_and_the_written_bag_agree(lines, planted, tmp_path):
    lines(planted, "-o", tmp_path / "out.mcap", "--no-original")
    with AnyReader([tmp_path / "out.mcap"]) as reader:
        topic = [each for each in reader.connections if each.topic == "/explainer/vehicle"]
        written = {time: reader.deserialize(data, c.msgtype) for c, time, data in reader.messages(topic)}
    for hold in lines(planted):
        (found,), message = lines(planted, "--at", hold["offset"], kind="vehicle"), written[hold["peak"]]
        assert (
            (found["text"], found["cause"]) == (hold["text"], hold["cause"]) == (message.text, message.cause)
        )
        assert (found["holders"], found["release"]) == (message.holders, message.release)
        shares = [(name, *pair) for name, own in found["shares"].items() for pair in own.items()]
        assert shares == [(each.instance, each.feature, each.share) for each in message.shares]
        assert not written[hold["start"] - 10**8].cause
        assert not written[hold["end"] + 10**8].cause


def test_the_size_of_a_chunk_changes_no_hold(lines, planted, monkeypatch):
    whole = lines(planted)
    monkeypatch.setattr(feed, "_BATCH_BYTES", 60_000)
    assert lines(planted) == whole


def test_a_long_hold_whose_holders_keep_changing_lets_go_of_its_old_beliefs():
    served, holds, batches = service(), Holds(Config()), weakref.WeakSet()
    for second in range(128):
        greens = [0.0, *(second >> bit & 1 for bit in range(7))]
        beliefs = [
            belief(f"i{k}", probabilities=at_the_light(green), action="go" if green else "stop")
            for k, green in enumerate(greens)
        ]
        served.receive("/all", BeliefArray(beliefs), at(second))
        for tick in range(10):
            served.mark(at(second + tick / 10))
        holds.add(chunk := served.collect())
        batches.add(chunk.batch)
    assert len(batches) < 40
    assert [hold.seconds for hold in holds.ranked()] == [128]


def test_mine_ranks_holds_by_cause_object_and_place(lines, planted, served):
    def ranked(kind, key):
        return [
            (row[key], row["seconds"]) for row in lines(planted, "--no-resume", "-j1", kind=kind, name="mine")
        ]

    assert ranked("cause", "cause") == [("belief", 26.5), ("no_input", 10.5), ("planner", 6), ("doubt", 5)]
    assert ranked("hold_object", "object_id") == [("object6", 15), ("object0", 8), ("object4", 5)]
    assert ranked("hold_place", "x") == [(610, 15), (10, 8), (410, 5)]
    shown = sip_ros_command("mine", planted, "--tables", served, "--no-resume", "-j1").stdout
    assert "Held 5 times, for 48.0 s: belief 26.5 s, no input 10.5 s, planner 6.0 s, doubt 5.0 s." in shown


def sent(name, start, end, green=1, **fields):
    fields = {"probabilities": at_the_light(green, 0), "action": "go" if green == 1 else "stop", **fields}
    return [(at(k / 2), f"/{name}", belief(name, at(k / 2), **fields)) for k in range(2 * start, 2 * end)]


@pytest.mark.parametrize(
    ("messages", "silent"),
    [
        (sent("a", 0, 2, 0, binding=True) + sent("b", 0, 62), 59),
        (sent("a", 0, 2, 0) + sent("b", 0, 62, action="stop"), 59),
        (sent("a", 0, 2) + sent("a", 62, 64), 59),
        (sent("a", 0, 2, probabilities=at_the_light(1, 0, INSIDE), binding=True) + sent("b", 62, 64), 0),
        (sent("a", 0, 2) + sent("b", 0, 62), 0),
        (sent("a", 0, 62, binding=True, model_hash="0") + sent("b", 0, 62), 61.5),
    ],
    ids=["binding", "still held", "all", "task done", "dropped while going", "refused"],
)
def test_a_silence_is_a_hold_for_its_whole_length_and_a_normal_end_is_none(lines, tmp_path, messages, silent):
    bag = record(tmp_path / "bag.mcap", sorted(messages, key=lambda message: message[0]))
    assert sum(hold["causes"].get("no_input", 0) for hold in lines(bag)) == pytest.approx(silent, abs=0.6)
    assert lines(bag, "--at", 50, kind="vehicle")[0]["cause"] == ("no_input" if silent else "")


def test_a_fear_that_is_borne_out_is_said_to_be(lines, tmp_path):
    messages = sent("a", 0, 4, 0.5) + sent("a", 4, 5, 0.05) + sent("a", 5, 6, 0.6) + sent("a", 6, 7)
    (hold,) = lines(record(tmp_path / "bag.mcap", messages))
    assert hold["ending"].endswith("borne out: for a time it believed that the traffic light is red (95%).")


def test_beliefs_in_another_order_of_states_get_a_warning(lines, tmp_path):
    steps = filtered(
        "pedestrian", 10, 100, lambda b: b.reshape(-1, 3, 3, 2, 2).transpose(0, 1, 4, 3, 2).reshape(-1, 36)
    )
    bag = record(
        tmp_path / "bag.mcap", ((at(k / 10), "/all", BeliefArray(each)) for k, each in enumerate(steps))
    )
    assert "order of states" in lines(bag, kind="summary")[0]["warnings"][0]


@pytest.mark.parametrize(
    ("before", "after", "ending"),
    [
        (0.8, 0.95, "while it still believed that it is red (95%)"),
        (0.3, 0.95, "once it believed that it is red (95%)"),
        (0.8, 0.4, "when its belief that it is red was down to 40%"),
        (0.3, 0.4, "when its belief that it is red was at 40%"),
    ],
)
def test_an_ending_tells_which_way_the_belief_went(before, after, ending):
    then, later = (Fact("light1", "light", "red", chance, "it is red") for chance in (before, after))
    assert changed(then, later, is_doubt=False) == f"It ended {ending}."
