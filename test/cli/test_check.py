import json

import numpy as np
import pytest
from click.testing import CliRunner
from model_files import REFERENCE, SAMPLES, edited, written

import sip_ros
from sip_ros.advise.check.slices import slice_for
from sip_ros.advise.check.survey import survey
from sip_ros.cli.main import program
from sip_ros.model.archive import model_hash

JUNCTION = (SAMPLES / "junction.yaml").read_text()
FLAWED = edited(
    JUNCTION,
    *("[wait, go]", "[wait, go, '[bold]honk']"),
    *("sensors:", "  radio: {values: [quiet, loud], start: quiet, next: same}\nsensors:"),
    *("  delay:\n", "  delay:\n    - {when: {action: '[bold]honk'}, value: -30}\n"),
)


def check(*arguments, code=0, **options):
    result = CliRunner(**options).invoke(program, ["check", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def test_a_model_with_no_discount_is_refused_unless_it_can_end(tmp_path):
    assert "can never end" in check(REFERENCE / "tiger.pomdpx", "--discount", "1", "--time", "0", code=2)
    assert json.loads(check("left", "--discount", "1", "--time", "0", "--json"))["discount"] == 1


def test_every_flaw_is_found(tmp_path):
    path = written(tmp_path, "m.yaml", FLAWED)
    report = json.loads(check(path, "--json", "--probe", "ks:1"))
    assert (report["states"], report["hash"]) == (8, model_hash(sip_ros.load_model(path)))
    assert [(one["variable"], one["stride"]) for one in report["numbering"]] == [
        ("light", 4),
        ("lane", 2),
        ("radio", 1),
    ]
    assert (report["unreachable"]["count"], report["unreachable"]["values"]) == (4, {"radio": ["loud"]})
    assert (report["idle_features"], report["never_best"], report["skipped"]) == (
        ["radio"],
        ["[bold]honk"],
        [],
    )
    assert report["survey"]["largest_share"]["radio"] == pytest.approx(0, abs=1e-4)


def test_the_text_draws_the_features_that_matter_on_any_terminal(tmp_path):
    path = written(tmp_path, "m.yaml", FLAWED)
    text = check(path, "--probe", "ks:1")
    assert "sampled beliefs: [bold]honk" in text
    assert ("P(lane=busy)" in text, "P(radio=" in text, "██" in text) == (True, False, True)
    assert "##" in check(path, "--probe", "ks:1", charset="latin-1")


def test_a_slice_holds_the_shares_at_the_beliefs_that_its_sides_name():
    tables = sip_ros.build(sip_ros.load_model(REFERENCE / "two_lanes.pomdpx"), ["ks:1"])
    reachable = np.ones(tables.states, bool)
    piece = slice_for(tables, survey(tables, reachable).features[1], reachable, "ks:1")
    assert (piece.feature, piece.along, piece.up) == ("far", "far=busy", "near=busy")
    ego = np.eye(3)[["ego=line", "ego=middle"].index(*piece.given)]
    belief = np.kron(ego, np.kron([0.9, 0.1], [0.75, 0.25]))
    assert piece.shares[4, 10] == pytest.approx(tables.explain(belief).shares[1], abs=1e-4)
    assert piece.shares[4, 10] > 0.1


@pytest.mark.parametrize(
    "model", [SAMPLES / "junction.pomdpx", SAMPLES / "junction.pomdp"], ids=["plane", "line"]
)
def test_the_picture_is_an_image(tmp_path, model):
    image = pytest.importorskip("matplotlib.image")
    check(model, "--probe", "ks:1", "--picture", tmp_path / "p.png")
    pixels = image.imread(tmp_path / "p.png")
    assert (pixels[..., 2] > pixels[..., 0] + 0.2).mean() > 0.05


def test_an_mdp_s_useless_action_is_found_though_all_tie_in_the_final_state(tmp_path):
    text = "discount: 0.9\nstates: 2\nactions: good bad\nstart: 0\nT: * : * : 1 1\nR: good : 0 : * 1"
    assert "never best in any reachable state: bad" in check(written(tmp_path, "m.pomdp", text))


@pytest.mark.parametrize(("count", "words"), [(12, "too large to solve"), (40, "the limit")])
def test_a_large_model_gets_what_is_cheap_and_the_rest_is_said_to_be_skipped(tmp_path, count, words):
    features = "".join(f"  f{at}: {{values: [a, b], next: same}}\n" for at in range(count))
    rest = "sensors: {z: {values: [x], reads: [{then: x}]}}\nrewards: {r: [{when: {f0: a}, value: 1}]}"
    path = written(tmp_path, "m.yaml", f"discount: 0.9\nactions: [go]\nfeatures:\n{features}{rest}")
    report = json.loads(check(path, "--json"))
    assert (report["states"], len(report["idle_features"]), report["never_best"]) == (
        2**count,
        count - 1,
        None,
    )
    assert words in report["skipped"][0]
    assert "Skipped." in check(path)


def test_states_are_listed_as_a_publisher_must_number_them():
    lines = check(REFERENCE / "two_lanes.pomdpx", "--states").splitlines()
    assert (len(lines), lines[6]) == (12, "6  ego=middle, near=busy, far=clear")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["--probe", "zz:1"], "zz:1"), (["--picture", "p.gif"], ".png"), (["--time", "nan"], "--time")],
)
def test_bad_options_exit_2(arguments, words):
    assert words in check(SAMPLES / "junction.yaml", *arguments, code=2)
