"""What the planner did is never guessed."""

import csv
import json

import pytest
from belief_messages import at, belief
from recordings import record, sip_ros_command
from served_models import at_the_light


@pytest.fixture
def run(folder):
    return lambda name, bag, *more: sip_ros_command(name, bag, "--tables", folder, *more)


def saying(path, action):
    doubt = {"probabilities": at_the_light(0.5, 0.05), "action": action}
    return record(path, [(at(k / 10), "/belief", belief(stamp=at(k / 10), **doubt)) for k in range(100)])


def first(result):
    return json.loads(result.stdout.splitlines()[0])


def first_row(run, bag, path):
    run("replay", bag, "-o", path)
    with path.open() as file:
        return next(csv.DictReader(file))


def test_letter_case_is_ignored(run, samples, tmp_path):
    bag = samples / "upper_case_action.mcap"
    assert run("replay", bag).stderr == ""
    shown, row = first(run("replay", bag, "--at", "0", "--json")), first_row(run, bag, tmp_path / "a.csv")
    assert row["action_differs"] == json.dumps(shown["action_differs"])
    for action in ("go", "stop"):
        upper, lower = (
            saying(tmp_path / f"{k}.mcap", name) for k, name in enumerate((action.upper(), action))
        )
        assert run("replay", upper, "--json").output == run("replay", lower, "--json").output


def test_an_unknown_action_is_named_and_the_tables_never_stand_in(run, tmp_path):
    bag = saying(tmp_path / "bag.mcap", "PROCEED")
    listed, mined = run("replay", bag), run("mine", bag, "--no-resume", "--json")
    reported = run("report", bag, "-o", tmp_path / "a.html")
    assert "Hesitations: 0" in listed.stdout
    for text in (listed.stderr, mined.stdout, reported.stderr):
        assert "100 with the unknown action 'PROCEED'" in text
    moment = run("replay", bag, "--at", "9").stdout
    assert "The planner's action is none of" in moment
    for text in (listed.stdout, mined.stdout, moment, (tmp_path / "a.html").read_text()):
        assert "Waiting for" not in text
        assert "Waiting. " not in text
    assert first_row(run, bag, tmp_path / "a.csv")["action_differs"] == "true"


def test_with_no_action_the_list_says_whose_choice_it_is(run, tmp_path):
    text = first(run("replay", saying(tmp_path / "bag.mcap", ""), "--json"))["text"]
    assert text.startswith("No action was reported; the tables would be waiting for 10.0 s")
