import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import sip_ros
from sip_ros.cli.main import program

TIGER = str(Path(__file__).parents[1] / "reference" / "tiger.pomdpx")
FERRY = """
discount: 0.9
actions: [wait, "[red]go"]
features:
  tide: {values: [low, high], start: low, next: [{when: {tide: low}, then: high}, {then: same}]}
rewards:
  aground: [{when: {tide: low, action: "[red]go"}, value: -50, says: running aground}]
  fares: [{when: {action: "[red]go"}, value: 1, says: a fare}]
"""


def run(*arguments):
    return CliRunner().invoke(program, ["why", *map(str, arguments)])


def answer(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture
def ferry(tmp_path):
    (tmp_path / "ferry.yaml").write_text(FERRY)
    return tmp_path / "ferry.yaml"


def test_json_for_an_mdp(ferry):
    found = answer(ferry, "--state", " tide = low ")
    assert (found["action"], found["runner_up"]) == ("wait", "[red]go")
    assert (found["value"], found["runner_up_value"]) == pytest.approx((9, -40))
    assert (found["terms"][0]["term"], found["terms"][0]["reward"]) == ("aground", 0)
    assert found["terms"][0]["occupancy"] == pytest.approx(10)
    assert "It avoids running aground altogether" in found["text"]
    assert answer(ferry) == answer(ferry, "--belief", "1 0") == found


def test_steps_left_shortens_the_horizon(ferry):
    assert answer(ferry, "--steps-left", 2)["value"] == pytest.approx(0.9)


def test_the_readable_answer_keeps_names_as_text(ferry):
    shown = run(ferry, "--versus", "[red]go").output
    assert "Waiting avoids running aground (otherwise a chance of 100%)" in shown
    assert "with [red]go" in shown


def test_a_pomdp_from_its_model_or_its_tables(tmp_path):
    sip_ros.build(sip_ros.load_model(TIGER)).save(tmp_path / "tiger.bin")
    for source in (TIGER, tmp_path / "tiger.bin"):
        assert answer(source, "--belief", "0.5 0.5")["value"] == pytest.approx(19.37, abs=0.05)
        assert answer(source, "--state", "tiger=left")["action"] == "open_right"
        versus = answer(source, "--versus", "open_right")
        assert (versus["runner_up"], versus["terms"][0]["reward"]) == ("open_right", -100)


def test_tables_without_occupancies_exit_2(tmp_path):
    sip_ros.build(sip_ros.load_model(TIGER), reasons=False).save(tmp_path / "tiger.tables")
    result = run(tmp_path / "tiger.tables")
    assert (result.exit_code, "cannot say why" in result.output) == (2, True)


@pytest.mark.parametrize(
    ("name", "states", "actions"), [("courses", 117_440_512, 21), ("handwashing", 207_360, 25)]
)
def test_the_examples_have_the_scale_of_the_slides_and_are_explained(name, states, actions):
    model, found = sip_ros.load_model(name), answer(name)
    assert (model.states, len(model.actions)) == (states, actions)
    assert (model.horizon, model.discount) == {"courses": (3, 1), "handwashing": (100, 0.95)}[name]
    assert found["value"] + 1e-9 >= found["worth"] > found["runner_up_value"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["courses", "--state", "term"], "is not feature=value"),
        (["courses", "--state", "term=4a,term=4b"], "gives term twice"),
        (["courses", "--state", "term=4A"], "did you mean '4a'"),
        (["courses", "--belief", "0.5 0.5"], "has 117,440,512 states"),
        (["courses", "--state", "term=4a", "--belief", "1"], "not both"),
        (["courses", "--steps-left", "0"], "steps left must be"),
        ([TIGER, "--versus", "flee"], "no action 'flee'"),
        ([TIGER, "--steps-left", "3"], "--steps-left is for MDPs"),
        ([TIGER, "--belief", "0.5 nan"], "NaN"),
        ([TIGER, "--belief", "1"], "has 2 states"),
        (["nowhere.tables"], "nowhere.tables"),
    ],
)
def test_bad_input_exits_2_with_the_cause(arguments, message):
    result = run(*arguments)
    assert result.exit_code == 2
    assert message in result.output


def test_an_mdp_takes_no_doubt(ferry):
    assert "is 1 for one state" in run(ferry, "--belief", "0.5 0.5").output
