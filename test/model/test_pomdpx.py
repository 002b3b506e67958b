import re

import numpy as np
import pytest
from model_files import REFERENCE, SAMPLES, assert_refused, assert_same_problem, dense, edited, written

from sip_ros.errors import InputError
from sip_ros.model.factored import Role, Slot
from sip_ros.model.flat import flatten
from sip_ros.model.formats import source
from sip_ros.model.formats.pomdpx.reader import read_pomdpx
from sip_ros.model.load import load_model

JUNCTION = (SAMPLES / "junction.pomdpx").read_text()


@pytest.fixture
def read(tmp_path):
    return lambda text, **options: read_pomdpx(written(tmp_path, "m.pomdpx", text), **options)


def function(tag, name, parents, entries):
    table = "ValueTable" if tag == "Func" else "ProbTable"
    rows = "".join(
        f"<Entry><Instance>{i}</Instance><{table}>{v}</{table}></Entry>" for i, v in entries.items()
    )
    return f"<{tag}><Var>{name}</Var><Parent>{parents}</Parent><Parameter>{rows}</Parameter></{tag}>"


def with_function(text, tag, name, parents, entries):
    new = function(tag, name, parents, entries)
    return re.sub(f"<{tag}><Var>{name}<.*?</{tag}>", new, text, count=1, flags=re.DOTALL)


def test_wildcards_keywords_and_overrides(read):
    model = read(JUNCTION)
    transition, sensing, reward, start = dense(model)
    assert [feature.name for feature in model.hidden] == ["light", "lane"]
    assert [term.name for term in model.rewards] == ["delay", "crossing"]
    np.testing.assert_array_equal(start, [0.375, 0.125, 0.375, 0.125])
    np.testing.assert_array_equal(transition, [np.kron(np.eye(2), [[0.75, 0.25], [0.5, 0.5]]), [start] * 4])
    np.testing.assert_array_equal(sensing[:, :, 0], [[0.4, 0.1, 0.9, 0.1]] * 2)
    np.testing.assert_array_equal(reward, [[-1] * 4, [-10, -20, 10, -20]])


def test_parents_that_change_nothing_are_dropped():
    model = read_pomdpx(REFERENCE / "two_lanes.pomdpx")
    assert model.transitions[1].parents == (Slot(Role.NOW, 1),)
    assert [feature.observed for feature in model.features] == [True, False, False]


def test_dashes_follow_the_order_of_the_file(read):
    entries = {"- - -": "0 -10 0 10 0 -20 0 -20"}
    text = with_function(JUNCTION, "Func", "crossing", "lane_0 light_0 act", entries)
    assert_same_problem(read(text), read(JUNCTION))


def test_a_reward_on_the_next_state_and_the_reading_is_its_expectation(read):
    amounts = np.random.default_rng(0).integers(-9, 9, (2, 2, 2))
    entries = {"- - -": " ".join(map(str, amounts.ravel()))}
    transition, sensing, reward, _ = dense(
        read(with_function(JUNCTION, "Func", "crossing", "lane_1 glance light_0", entries))
    )
    by_state = amounts[[0, 1, 0, 1]][:, :, [0, 0, 1, 1]]
    np.testing.assert_allclose(
        reward + np.c_[[1, 0]], np.einsum("ast,ato,tos->as", transition, sensing, by_state)
    )


def test_parents_within_a_step_come_in_any_order(read):
    text = with_function(JUNCTION, "CondProb", "light_1", "lane_1", {"- -": "0 1 1 0"})
    text = with_function(text, "CondProb", "light_0", "lane_0", {"- -": "identity"})
    transition, _, _, start = dense(read(text))
    np.testing.assert_array_equal(transition[1, 0], [0, 0.25, 0.75, 0])
    np.testing.assert_array_equal(start, [0.75, 0, 0, 0.25])


def test_several_action_variables_make_joint_actions(read):
    text = edited(
        JUNCTION, "<RewardVar", '<ActionVar vname="horn"><NumValues>3</NumValues></ActionVar><RewardVar'
    )
    entries = {"- wait *": "-1 -2 -3", "a2 go busy": "4"}
    model = read(with_function(text, "Func", "delay", "horn act lane_1", entries))
    assert model.actions == ("wait/a0", "wait/a1", "wait/a2", "go/a0", "go/a1", "go/a2")
    np.testing.assert_allclose(flatten(model).reward[:, 0], [-1, -2, -3, -10, -10, -9])
    np.testing.assert_array_equal(dense(model)[0], dense(read(JUNCTION))[0].repeat(3, axis=0))


def test_counted_values_have_appl_s_names(read):
    text = re.sub("<ValueEnum>.*?</ValueEnum>", "<NumValues> 2 </NumValues>", JUNCTION)
    for old, new in {"clear": "s0", "busy": "s1", "wait": "a0", "go": "a1"}.items():
        text = text.replace(old, new)
    assert read(text).sensors[0].values == ("o0", "o1")
    assert_same_problem(read(text), read(JUNCTION))


def test_an_mdp_needs_no_start_and_no_sensor(read):
    text = re.sub(r"<(InitialStateBelief|ObsFunction|ObsVar)\b.*</\1>", "", JUNCTION, flags=re.DOTALL)
    model = read(
        edited(text, 'fullyObs="false"', 'fullyObs="true"', '"light_1"', '"light_1" fullyObs="true"')
    )
    assert not model.hidden
    np.testing.assert_array_equal(flatten(model).start, [0.25] * 4)


@pytest.mark.parametrize(
    ("now", "after", "name"),
    [("x0", "x1", "x"), ("old_x", "new_x", "x"), ("p", "q", "p"), ("lane_a", "lane_b", "lane_a")],
)
def test_a_feature_is_named_by_what_its_two_names_share(read, now, after, name):
    assert read(JUNCTION.replace("light_0", now).replace("light_1", after)).features[0].name == name


def test_a_model_with_no_id_takes_the_name_of_its_file(read):
    assert read(JUNCTION).name == "junction"
    assert read(edited(JUNCTION, ' id="junction"', "")).name == "m"


def test_rounded_rows_are_renormalised(read):
    assert_same_problem(read(edited(JUNCTION, ">0.5<", ">0.499<")), read(JUNCTION))


VARIANTS = {
    "bom": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.replace("ISO-8859-1", "UTF-16").encode("utf-16"),
    "latin-1": lambda text: text.replace("Wait", "Arr\xeat").encode("latin-1"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "comments": lambda text: text.replace("0.75 ", "0.75 <!-- clear -->").replace(
        "<Entry>", "<Entry><!-- -->"
    ),
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\n").replace("Table>", "Table>\n"),
    "exponents": lambda text: re.sub(r"0\.\d+", lambda found: f"{float(found[0]):E}", text),
    "keywords in capitals": lambda text: text.replace("uniform", "UNIFORM").replace("identity", "Identity"),
    "undeclared prefix": lambda text: text.replace(" id=", ' xsi:noNamespaceSchemaLocation="pomdpx.xsd" id='),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_layout_changes_nothing(tmp_path, read, variant):
    path = written(tmp_path, "VARIANT.POMDPX", VARIANTS[variant](JUNCTION))
    assert_same_problem(load_model(path), read(JUNCTION), 0)


def test_a_missing_discount_offers_the_option_and_is_not_taken_for_1(tmp_path, read):
    assert read(edited(JUNCTION, "<Discount>0.9<", "<Discount>1<")).discount == 1
    text = edited(JUNCTION, "<Discount>0.9</Discount>", "")
    assert_refused(read_pomdpx, written(tmp_path, "d.pomdpx", text), 2, "--discount")
    assert read(text, discount=0.8).discount == 0.8


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ('type="TBL"', 'type="DD"', 14, "decision diagrams"),
        ("go * busy", "go * bsy", 43, "did you mean 'busy'"),
        ("go * busy", "go busy", 43, "for each of: 'act', 'light_0', 'lane_0'"),
        ("-10 10", "-10", 42, "it needs 2"),
        ("-10 10", "-10 1e308", 42, "use a reward within"),
        ("-10 10", "-10 inf", 42, "finite number"),
        (">-20<", ">uniform<", 43, "list the rewards as numbers"),
        ("0.1 0.9", "0.1 0.8", 33, "lane_1 'busy' sum to 0.9"),
        ("0.1 0.9", "-0.1 1.1", 33, "found -0.1; use a probability"),
        ("go * -", "go clear -", 26, "no probability is given in 'lane_1' for act 'go', lane_0 'busy'"),
        ("wait - -", "wait * -", 24, "identity needs"),
        ("act light_1 lane_1", "act light_0 lane_1", 32, "'light_0' is a vnamePrev"),
        ("act light_1 lane_1", "act light_1 lane", 32, "did you mean"),
        ("act light_1 lane_1", "act lane_1 lane_1", 32, "listed twice"),
        ("<Parent>act light_0<", "<Parent>act light_1<", 22, "its own parent"),
        ("<Var>lane_1", "<Var>light_1", 26, "second <CondProb>"),
        ("<Var>lane_1", "<Var>lane_0", 26, "is not a vnameCurr"),
        (
            '<RewardVar vname="delay"/>',
            '<RewardVar vname="delay"/><RewardVar vname="x"/>',
            37,
            "no <Func> for 'x'",
        ),
        ('vname="delay"', 'vname="act"', 10, "already in use"),
        ('vname="delay"', "", 10, "has no vname"),
        ('<RewardVar vname="delay"/>', '<rewardvar vname="delay"/>', 10, "did you mean 'RewardVar'"),
        ('"false"', '"maybe"', 7, 'write "true" or "false"'),
        ('"light_0" vnameCurr="light_1"', '"a+b0" vnameCurr="a+b1"', 6, "rename it"),
        ("red green", "red red", 6, "listed twice"),
        ("<ValueEnum>red green</ValueEnum>", "<NumValues>2.5</NumValues>", 6, "whole number"),
        ("<ValueEnum>red green</ValueEnum>", "<NumValues>9000000000</NumValues>", 6, "limit of 5,000,000"),
        ("</Variable>", "</Variables>", 12, "mismatched tag"),
        ("ISO-8859-1", "no-such-code", 1, "encoding"),
        ("ISO-8859-1", "shift_jis", 1, "encoding"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_mistakes_name_the_line_and_the_fix(tmp_path, old, new, line, words):
    assert_refused(read_pomdpx, written(tmp_path, "m.pomdpx", edited(JUNCTION, old, new)), line, words)


def test_a_circle_of_parents_is_named(tmp_path):
    text = with_function(JUNCTION, "CondProb", "light_1", "lane_1", {"- -": "identity"})
    text = with_function(text, "CondProb", "lane_1", "light_1", {"- -": "identity"})
    assert_refused(read_pomdpx, written(tmp_path, "m.pomdpx", text), 21, "parents of each other")


def test_every_truncation_is_refused(read):
    for end in range(0, len(JUNCTION) - 1, 17):
        with pytest.raises(InputError, match=r"line \d+: .*(truncated|empty)"):
            read(JUNCTION[:end])


def test_entities_are_never_expanded(tmp_path):
    nested = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))
    text = edited(
        JUNCTION, "<pomdpx", f'<!DOCTYPE pomdpx [<!ENTITY e0 "x">{nested}]><pomdpx', "Wait", "&e10;"
    )
    assert_refused(read_pomdpx, written(tmp_path, "m.pomdpx", text), 2, "DOCTYPE")


def test_a_file_past_the_size_limit_is_not_read(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        read(JUNCTION)


def switches(count, reward):
    """`count` binary variables that stay as they are, and a reward with all of them as its parents."""
    names = [f"v{index}" for index in range(count)]
    declared = [
        f'<StateVar vnamePrev="{v}_0" vnameCurr="{v}_1"><NumValues>2</NumValues></StateVar>' for v in names
    ]
    start = [function("CondProb", f"{v}_0", "null", {"-": "uniform"}) for v in names]
    stay = [function("CondProb", f"{v}_1", f"{v}_0", {"- -": "identity"}) for v in names]
    paid = function("Func", "r", " ".join(f"{v}_0" for v in names), reward)
    return (
        f"<pomdpx><Discount>0.9</Discount><Variable>{''.join(declared)}"
        '<ActionVar vname="a"><NumValues>1</NumValues></ActionVar><RewardVar vname="r"/></Variable>'
        f"<InitialStateBelief>{''.join(start)}</InitialStateBelief>"
        f"<StateTransitionFunction>{''.join(stay)}</StateTransitionFunction>"
        f"<RewardFunction>{paid}</RewardFunction></pomdpx>"
    )


def test_small_factors_load_however_many_states_they_make(read):
    model = read(switches(40, {"s1" + " *" * 39: "1"}))
    assert model.states == 2**40
    with pytest.raises(InputError, match="limit"):
        flatten(model)


@pytest.mark.parametrize(("count", "words"), [(26, "limit of 20,000,000"), (70, "too many parents")])
def test_a_huge_table_is_refused_before_it_is_built(tmp_path, count, words):
    assert_refused(
        read_pomdpx, written(tmp_path, "m.pomdpx", switches(count, {"s1 " * count: "1"})), 1, words
    )
