"""Every command that reads a bag, on every odd clock, in each storage."""

import csv
import json
import random
import re
from itertools import chain

import pytest
from belief_messages import at, belief
from mcap.reader import make_reader
from odd_clocks import AUTUMN, CLOCKS, START, TOPIC, drive, stepping
from recordings import CAMERA, record, sip_ros_command
from served_models import tables

from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.recorded import recorded_beliefs
from sip_ros.service.belief import SECOND, BeliefArray

pytestmark = pytest.mark.usefixtures("berlin")


@pytest.fixture
def run(folder):
    def command(name, bag, *more, **options):
        return sip_ros_command(name, bag, "--tables", folder / "light.tables", *more, **options)

    return command


def lines(result):
    """Those about single instances."""
    return [
        line
        for line in map(json.loads, result.stdout.splitlines())
        if line["kind"] not in ("hold", "vehicle")
    ]


def step_at(run, bag, moment):
    (found,) = lines(run("replay", bag, "--at", moment, "--json"))
    assert found["status"] == 0
    return found["step"]


@pytest.mark.parametrize("suffix", [".mcap", ".db3"])
@pytest.mark.parametrize("name", CLOCKS)
def test_lengths_are_true_and_every_printed_time_leads_back(run, tmp_path, name, suffix):
    clock, warning = CLOCKS[name]
    bag = record(tmp_path / f"drive{suffix}", drive(clock))
    listed = run("replay", bag)
    assert warning in listed.stderr if warning else listed.stderr == ""
    found, summary = lines(run("replay", bag, "--json"))
    assert (found["seconds"], found["offset"], summary["explained"]) == (pytest.approx(10), 12, 200)
    assert found["end"] - found["start"] == 9.9 * SECOND
    *_, moment, mined = [
        row for row in lines(run("mine", bag, "--no-resume", "--json")) if row["kind"] != "problem"
    ]
    assert (mined["seconds"], moment["seconds"]) == pytest.approx((19.9, 10))
    printed = re.search(r"(?m)^ *(\S+) +a +[\d.]+ +Waiting", listed.stdout)[1]
    echoed = re.match(r"At (\S+), (\S+) s into", run("replay", bag, "--at", printed).stdout).groups()
    for text in {printed, *echoed, found["peak"], found["offset"], moment["offset"]}:
        assert step_at(run, bag, text) == 121
    first, last = re.search(r"from (\S+) to (\S+)\.\n", listed.stdout).groups()
    assert (step_at(run, bag, first), step_at(run, bag, last)) == (1, 200)

    page = tmp_path / "report.html"
    run("report", bag, "-o", page)
    assert "Waiting for 10.0 s" in page.read_text()
    assert not warning or warning in page.read_text()
    assert re.search('(?s)id="hesitations".*?<time.*?>(.*?)</time>', page.read_text())[1] == printed
    assert len(recorded_beliefs(bag, tables("light").model)) == 3

    run("replay", bag, "-o", tmp_path / "part.csv", "--from", "6", "--to", printed)
    with (tmp_path / "part.csv").open() as file:
        rows = list(csv.DictReader(file))[::2]
    assert [(int(row["step"]), float(row["offset"])) for row in rows] == [
        (k + 1, k / 10) for k in range(60, 121)
    ]


@pytest.mark.parametrize("name", CLOCKS)
def test_a_copy_keeps_the_recorders_times_and_replays_alike(run, tmp_path, name):
    messages = list(drive(CLOCKS[name][0]))
    run("replay", record(tmp_path / "drive.db3", messages), "-o", tmp_path / "out.mcap")
    with (tmp_path / "out.mcap").open("rb") as file:
        written = [(c.topic, m.log_time) for _, c, m in make_reader(file).iter_messages(log_time_order=False)]
    assert [time for topic, time in written if topic == TOPIC] == [time for time, _, _ in messages]
    assert 199 <= sum(topic == "/explainer/explanations" for topic, _ in written) <= 201
    found, _ = lines(run("replay", tmp_path / "out.mcap", "--json"))
    assert found["seconds"] == pytest.approx(10, abs=0.15)


@pytest.mark.parametrize("stamps", [None, stepping(), stepping(start=SECOND)], ids=["same", "steady", "own"])
def test_stamps_follow_a_step_only_if_their_clock_made_it(run, tmp_path, stamps):
    messages = drive(stepping((10, -10)), stamps)
    bag = record(tmp_path / "a.mcap", ((t, topic, BeliefArray([b], b.header)) for t, topic, b in messages))
    (found,) = lines(run("replay", bag, "--at", "11", "--json"))
    assert (found["status"], found["influence_steps"]) == (0, 30)


@pytest.mark.parametrize("suffix", [".mcap", ".db3"])
@pytest.mark.parametrize("split", [None, 100, 130])
def test_a_step_among_camera_frames_and_between_files(tmp_path, suffix, split):
    messages = [
        [(time, topic, message), (time + 1000, "/camera", (CAMERA, bytes(200_000)))]
        for time, topic, message in drive(stepping((10, -3)))
    ]
    for number, part in enumerate([messages[:split], messages[split:]] if split else [messages]):
        record(tmp_path / f"drive_{number}{suffix}", chain.from_iterable(part))
    with Bag(tmp_path) as bag:
        logged = [row[3] for batch in bag.read(for_copy=True) for row in batch]
        assert logged == [time for time, _, _ in chain.from_iterable(messages)]
        assert bag.seconds == pytest.approx(19.9, abs=0.11)
        assert "stepped back" in bag.warnings[0]


@pytest.mark.parametrize("suffix", [".mcap", ".db3"])
def test_topics_written_one_after_another_and_a_late_message_are_no_steps(tmp_path, suffix):
    beliefs = list(drive(stepping()))
    beliefs.insert(70, beliefs.pop(60))
    frames = [(time, "/camera", (CAMERA, b"")) for time, _, _ in drive(stepping())]
    with Bag(record(tmp_path / f"a{suffix}", beliefs + frames)) as bag:
        assert (bag.start, bag.seconds, bag.warnings) == (START, 19.9, [])


def test_a_silence_stays_a_silence_and_is_named_where_it_could_be_the_clock(run, tmp_path):
    stalled = list(drive(stepping((10, 60))))
    result = run("replay", record(tmp_path / "stalled.mcap", stalled), "--json")
    assert re.search("nothing was recorded for 60.1 s.*or the recorder's clock", result.stderr)
    assert [row["seconds"] for row in lines(result)[:-1]] == pytest.approx([5, 5])
    paused = [(at(k), TOPIC, belief(step=k + 1)) for k in (0, 1, 2, 3600, 3601)]
    with Bag(record(tmp_path / "paused.mcap", paused)) as bag:
        assert (bag.end, bag.seconds, bag.warnings) == (at(3601), 3, [])


@pytest.mark.parametrize("suffix", [".mcap", ".db3"])
def test_whatever_the_clock_does_each_message_is_read_once_and_in_order(tmp_path, suffix):
    generator = random.Random(0)
    for _ in range(15):
        now, sent = at(0), []
        for k in range(1500):
            jump = generator.choice([-3600, -7, -0.4, 9, 10**6]) if generator.random() < 0.002 else 0.004
            now += round(jump * SECOND)
            logged = generator.choice([0, now - 3 * SECOND]) if generator.random() < 0.002 else now
            sent.append((logged, f"/t{k % 3}", (CAMERA, b"%d" % k + bytes(2000))))
        with Bag(record(tmp_path / f"a{suffix}", sent)) as bag:
            whole = [row for batch in bag.read(for_copy=True) for row in batch]
            assert sorted((row[3], row[2]) for row in whole) == sorted((t, data) for t, _, (_, data) in sent)
            times, middle = [row[0] for row in whole], whole[700][0]
            assert times == sorted(times)
            halves = chain(bag.read(end=middle), bag.read(start=middle + 1))
            assert [row[0] for batch in halves for row in batch] == times
            assert 0 <= bag.clock.moment(bag.clock.short(middle)) - middle < 10**6


def test_a_message_logged_at_zero(run, samples):
    bag = samples / "time_zero.mcap"
    assert "1 live" in run("replay", bag, "--at", "14:13:22Z").stdout
    assert lines(run("mine", bag, "--no-resume", "--json"))[-1]["seconds"] == pytest.approx(3)


def test_a_time_that_the_bag_holds_twice_is_refused_with_both(run, tmp_path):
    back = record(tmp_path / "back.mcap", drive(stepping((10, -5), start=at(0))))
    assert "holds it twice: give +7.0 or +12.0" in run("replay", back, "--at", "23:13:27", status=2).stderr
    assert [step_at(run, back, text) for text in ("23:13:22", "23:13:32", "1700000012")] == [21, 171, 171]

    times = [AUTUMN + minute * 60 * SECOND for minute in range(-40, 41)]
    night = record(
        tmp_path / "night.mcap", [(t, TOPIC, belief(step=600 * k + 1)) for k, t in enumerate(times)]
    )
    refusal = run("replay", night, "--at", "02:30", status=2).stderr
    assert "twice: give 02:30:00.0+02:00 or 02:30:00.0+01:00" in refusal
    typed = ("02:50", "02:10", "2026-10-25 02:10", "02:30:00.0+01:00", "2:30 cest")
    assert [step_at(run, night, text) // 600 - 40 for text in typed] == [-10, 10, 10, 30, -30]
