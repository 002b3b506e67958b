import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from belief_messages import at
from click.testing import CliRunner
from recordings import record

import sip_ros
from sip_ros.advise.compare.comparison import compare
from sip_ros.advise.compare.encounters import read_encounters
from sip_ros.advise.compare.limits import judge, parse_limit
from sip_ros.advise.compare.upgrades import upgrades
from sip_ros.advise.rollouts import play
from sip_ros.cli.compare import command
from sip_ros.model.flat import flatten
from sip_ros.service.belief import Belief
from sip_ros.solve.base import solve

# Waiting for a sure reading of a clear lane is best, so all has a closed form.
LANE = """\
name: lane
discount: 0.99
step_seconds: 0.5
actions: [wait, go]
features:
  ego:
    values: [line, crashed, done]
    observed: true
    start: line
    next:
      - {when: {ego: line, action: go}, then: {done: 0.9999999, crashed: 1e-7}}
      - {when: {ego: line}, then: line}
      - {then: done}
  lane: {values: [clear, busy], start: busy, next: [{when: {lane: busy}, then: uniform}, {then: clear}]}
  fog: {values: [no, yes], next: same}
sensors:
  see: {values: [clear, unsure], reads: [{when: {lane: clear}, then: {clear: 0.4, unsure: 0.6}}, {then: unsure}]}
rewards:
  time: [{when: {ego: line}, value: -1}]
  collision: [{when: {ego: line, action: go, lane: busy}, value: -10000}]
  crash: [{when: {ego: crashed}, value: -5}]
"""
RUNS = 4096


@pytest.fixture
def load(tmp_path):
    def load(text, name="model"):
        (tmp_path / f"{name}.yaml").write_text(text)
        return sip_ros.load_model(tmp_path / f"{name}.yaml")

    return load


def test_totals_agree_with_the_plain_simulator():
    model = sip_ros.load_model("pedestrian")
    flat, policy = flatten(model), solve(model, precision=0.02).policy

    def choose(number, beliefs, states):
        competes = policy.observed == flat.observed[states, None]
        return policy.actions[np.where(competes, beliefs @ policy.vectors.T, -np.inf).argmax(axis=1)]

    runs, row = play(flat, choose, RUNS, np.random.default_rng(0)), compare(model, [model], runs=RUNS)[1]
    for mean, error, plain in (
        (row.steps, row.steps_error, runs.live.sum(1)),
        (row.value, row.value_error, runs.returns),
    ):
        assert 0 < error < plain.std() / RUNS**0.5
        assert mean == pytest.approx(plain.mean(), abs=4 * plain.std() / RUNS**0.5)
    assert row.counts["time"] == pytest.approx(row.steps)
    assert row.counts["progress"] == pytest.approx(1, abs=0.01)


def test_upgrades_are_ranked_and_a_rare_state_is_counted(load):
    rows = {row.name: row for row in compare(load(LANE.replace("-10000", "-1e9")), runs=RUNS)}
    assert list(rows) == ["lane", "lane always known", "see with half its errors", "fog always known"]
    known = rows["lane always known"]
    assert known.steps == pytest.approx(3, abs=0.01)  # two to clear on average, and one to go
    assert known.seconds == pytest.approx(known.steps / 2)
    assert known.counts["collision"] == 0
    for name, seen in (("lane", 0.4), ("see with half its errors", 0.7)):
        assert rows[name].steps == pytest.approx(2 + 1 / seen, abs=4 * rows[name].steps_error + 0.002)
        assert rows[name].counts["crash"] == pytest.approx(1e-7, rel=0.05)


def test_a_kept_policy_acts_on_the_new_beliefs_with_the_old_rewards(load):
    model, rash = load(LANE), load(LANE.replace("-10000", "-0.1"))
    assert compare(model, [rash], runs=RUNS)[1].steps == pytest.approx(1)
    base, kept = compare(model, [rash], keep_policy=True, runs=RUNS)
    assert kept.steps == base.steps > 4
    assert compare(model, keep_policy=True, runs=RUNS)[1].steps == pytest.approx(3, abs=0.01)
    with pytest.raises(sip_ros.InputError, match="whose actions differ"):
        compare(model, [replace(model, actions=("go", "wait"))], keep_policy=True)
    with pytest.raises(sip_ros.InputError, match="does not observe"):
        compare(list(upgrades(model))[1], [model], keep_policy=True, runs=1)


def test_runs_that_never_end_are_cut_and_say_so(load):
    row = compare(load(LANE.replace("{when: {ego: line}, value: -1}", "{value: -1}")), runs=64, max_steps=50)[
        0
    ]
    assert (row.steps, row.unfinished) == pytest.approx((50, 1), rel=1e-4)
    assert row.value == pytest.approx(-(1 - 0.99**50) / 0.01, rel=1e-4)


def test_half_the_errors_leaves_a_blind_sensor_blind(load):
    def with_sensor(seen):
        rules = f"[{{when: {{action: go}}, then: uniform}}, {{then: {{same as fog: {seen}, uniform: {1 - seen}}}}}]"
        return load(LANE.replace("sensors:", f"sensors:\n  haze: {{values: [no, yes], reads: {rules}}}"))

    better = next(upgrades(with_sensor(0.5)))
    assert better.name == "haze with half its errors"
    assert abs(flatten(better).sensing - flatten(with_sensor(0.75)).sensing).max() < 1e-12


def test_limits_know_which_way_is_worse(load):
    model = sip_ros.load_model("pedestrian")
    base = replace(compare(lane := load(LANE), [lane], runs=1)[0], value=-10.0, steps=10.0)
    base = replace(
        base, counts={"progress": 1.0, "collision": 0.0}, counts_error={"progress": 0, "collision": 0}
    )

    def breaks(text, **changes):
        return judge(parse_limit(text, [model], False), base, replace(base, **changes)).is_broken

    assert [breaks("steps=2%", steps=steps) for steps in (5, 10.1, 10.3)] == [False, False, True]
    assert [breaks("Value = 0.5", value=value) for value in (0, -10.4, -10.6)] == [False, False, True]
    assert breaks("value=2%", value=-10.3)
    assert breaks("progress=1%", counts={"progress": 0.9})
    assert breaks("counts.collision=50%", counts={"collision": 1e-9})
    for text, message in (
        ("steps", "not a limit"),
        ("steps=-1", "not a limit"),
        ("step=1", "'steps'"),
        ("seconds=1", "step_seconds"),
    ):
        with pytest.raises(sip_ros.InputError, match=message):
            parse_limit(text, [model], False)


def test_the_command_is_a_gate(load, tmp_path):
    def run(other, *more):
        paths = (str(tmp_path / f"{name}.yaml") for name in ("today", other))
        return CliRunner().invoke(command, [*paths, "--runs", "1024", *more], catch_exceptions=False)

    for name, text in (
        ("today", LANE),
        ("same", LANE),
        ("worse", LANE.replace("0.4, unsure: 0.6", "0.2, unsure: 0.8")),
    ):
        load(text, name)
    passed, failed = run("same", "--limit", "steps=0%"), run("worse", "--limit", "seconds=5%", "--json")
    assert (passed.exit_code, passed.stderr, failed.exit_code) == (0, "", 1)
    assert "seconds saved" in passed.stdout
    assert [json.loads(line)["name"] for line in failed.stdout.splitlines()] == ["today", "worse"]
    assert "worse breaks the limit seconds=5%" in failed.stderr


def a_drive(path, actions=True, model="lane", apart=50):
    """Ten minutes with 12 encounters, each watched for two steps and acted on for three. Steps take 0.25 s."""

    def messages():
        for k, step, repeat in itertools.product(range(12), range(1, 7), range(2)):
            belief = np.zeros((3, 2, 2))
            belief[2 * (step == 6), 1] = 0.5
            action = "wait" * (actions and step > 2)
            message = Belief(model, belief.ravel(), f"lane{k % 2}", step=step, action=action)
            yield at(apart * (k % 2) + 100 * (k // 2) + step / 4 + repeat / 8), "/belief", message

    others = ((at(second), "/other", Belief("other", [1.0])) for second in range(601))
    return record(path, sorted([*messages(), *others], key=lambda message: message[0]))


def test_bags_give_the_seconds_saved_per_hour(load, tmp_path):
    model = load(LANE.replace("step_seconds: 0.5\n", "").replace("-10000", "-1e9"))
    met = read_encounters(a_drive(tmp_path / "fleet" / "a.mcap"), model)
    assert (met.steps.tolist(), met.seconds, met.step_seconds, met.warnings) == ([3] * 12, 600, 0.25, [])
    assert (met.situations.watched.tolist(), met.situations.idle.tolist()) == ([2] * 12, [0] * 12)
    base, known = compare(model, [list(upgrades(model))[1]], encounters=met, runs=4 * RUNS)
    # After two steps of watching, the lane is busy with chance 1/4, and clear but unseen with chance 0.33.
    assert known.steps == pytest.approx(1 + 2 / 4, abs=0.02)
    assert base.steps == pytest.approx(1 + 3.5 / 4 + 0.33 * 2.5, abs=0.03)
    assert known.seconds_saved_per_hour == pytest.approx(72 * 1.2 * 0.25, rel=0.03)
    assert known.seconds_saved_per_hour_error == pytest.approx(21.6 / 12**0.5, rel=0.05)

    assert met.parts == pytest.approx(1)
    together = read_encounters(a_drive(tmp_path / "b.mcap", apart=0.25), model)
    assert together.parts == pytest.approx((1 + 0.5 + 0.5) / 3)  # alone for one step of three


def test_bags_without_actions_or_with_faults(load, tmp_path):
    model, fleet = load(LANE), tmp_path / "fleet"
    a_drive(fleet / "a.mcap", actions=False)
    (fleet / "b.mcap").write_text("not a bag")
    met = read_encounters([fleet], model)
    assert (met.steps.tolist(), met.situations.watched.max()) == ([5] * 12, 0)
    assert ["left out" in met.warnings[0], "0.25 s in the bags" in met.warnings[1]] == [True, True]
    shown = CliRunner().invoke(command, [str(tmp_path / "model.yaml"), "--bags", str(fleet), "--runs", "1"])
    assert "12 encounters in 10.0 minutes" in shown.stdout
    with pytest.raises(sip_ros.InputError, match=r"no valid belief of 'lane'.*'road'"):
        read_encounters(a_drive(tmp_path / "c.mcap", model="road"), model)


def test_a_model_with_a_goal_needs_no_discount(load):
    model = load(LANE.replace("discount: 0.99", "discount: 1").replace("-10000", "-1e9"))
    row = compare(model, [model], runs=RUNS)[0]
    assert (row.value, row.steps) == pytest.approx((-4.5, 4.5), abs=0.02)
