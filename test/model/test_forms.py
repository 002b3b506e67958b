"""One model in the forms that APPL and pomdp-solve accept."""

import numpy as np
import pytest
from model_files import SAMPLES, assert_same_problem, dense, edited, written

from sip_ros.errors import InputError
from sip_ros.model.archive import model_hash
from sip_ros.model.load import load_model
from sip_ros.model.policy import read_policy

FORMS = SAMPLES / "forms"
FLAT, XML = (FORMS / "tight.pomdp").read_text(), (FORMS / "gate.pomdpx").read_text()
SAVED = {
    "as given": str.encode,
    "on Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "with tabs and CR": lambda text: text.replace(" : ", "\t:\t").replace("\n", "\r").encode(),
}


@pytest.fixture(scope="module")
def gate():
    return load_model(FORMS / "gate.pomdpx")


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", ["tight.pomdp", "sign_space.pomdp", "xml_inside.pomdp"])
def test_each_form_is_the_same_model(gate, tmp_path, name, saved):
    assert_same_problem(load_model(written(tmp_path, name, SAVED[saved]((FORMS / name).read_text()))), gate)


@pytest.mark.parametrize(
    "change",
    [
        ("discount: 0.9", "discount: + 0.9"),
        ("* : * 10", "* : *10"),
        ("* : * 10", "* : * +\n10"),
        ("T: * uniform", "T:*uniform"),
        ("R: drive : shut : * : * -30", "R:1:1:*:0-30 R:1:1:*:1-3e+1"),
        ("R: drive : shut : * : * -30", "R: drive : shut : *\n-30-30"),
        ("R: drive : shut : * : * -30", "R: drive : shut - 30 - 30.0 -.3e2-3e1"),
    ],
)
def test_numbers_are_split_as_pomdp_solve_splits_them(gate, tmp_path, change):
    assert_same_problem(load_model(written(tmp_path, "gate.pomdp", edited(FLAT, *change))), gate)


def test_a_dash_in_a_name_is_no_sign(gate, tmp_path):
    text = FLAT.replace("shut", "gate-2").replace("* -30", "*- 30")
    assert_same_problem(load_model(written(tmp_path, "gate.pomdp", text)), gate)


def test_the_flat_format_under_the_other_extension(gate, tmp_path):
    assert_same_problem(load_model(written(tmp_path, "gate.pomdpx", FLAT)), gate)


@pytest.mark.parametrize("saved", SAVED)
def test_an_mdp_has_its_value(tmp_path, saved):
    model = load_model(written(tmp_path, "plain.MDP", SAVED[saved]((FORMS / "plain.mdp").read_text())))
    transition, _, reward, start = dense(model)
    value = np.zeros(2)
    for _ in range(300):
        value = (reward + model.discount * transition @ value).max(axis=0)
    assert not model.hidden
    assert start @ value == pytest.approx(60)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ((FORMS / "ampersand.pomdpx").read_bytes(), r"line 3.*write `&amp;`"),
        ((FORMS / "dashes.pomdpx").read_bytes(), r"line 5.*comment has `--`"),
        (edited(XML, "may be", "R&D"), r"write `&amp;`"),
        (edited(XML, "may be", "if p < 1"), r"write `&lt;`"),
        (edited(XML, "ISO-8859-1", "UTF-8", "gate that", "café that").encode("latin-1"), "not UTF-8"),
    ],
)
def test_what_only_a_lenient_parser_reads_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        load_model(written(tmp_path, "gate.pomdpx", content))


def test_the_old_policy_format_is_named(gate):
    with pytest.raises(InputError, match="old text format of ZMDP and early APPL"):
        read_policy(FORMS / "old_appl.policy", gate)


def test_a_placeholder_gives_way_to_the_stem_and_any_name_to_one_that_is_given(gate):
    assert (gate.name, load_model(FORMS / "ferry.pomdpx").name) == ("gate", "ferry")
    named = load_model(FORMS / "gate.pomdpx", name="north gate")
    assert (named.name, model_hash(named)) == ("north gate", model_hash(gate))
    with pytest.raises(InputError, match="1 to 256 characters"):
        load_model("light", name="")
