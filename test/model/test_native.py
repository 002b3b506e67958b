import itertools
import json
import re

import jsonschema
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from sip_ros.errors import InputError
from sip_ros.model.archive import model_hash
from sip_ros.model.flat import flatten
from sip_ros.model.load import BUILT_IN, load_model, model_path
from sip_ros.model.schema import schema_path

DOOR = """\
discount: 0.9
actions: [wait, go]
features:
  door:
    label: the door
    values: [yes, on, 1]
    start: {yes: 0.333, on: 0.333, 1: 0.333}
    next:
      - {when: {door: yes, action: go}, then: {on: 1e-3, 1: 0.999}}
      - {when: {door: yes}, then: on}
      - {when: {door: [on, 1]}, then: same}
sensors:
  see:
    values: [no, yes]
    reads:
      - {when: {door: {not: yes}}, then: {no: 2/3, yes: 1/3}}
      - {then: yes}
rewards:
  cost:
    - {when: {action: go, door: 1}, value: -8e1, says: a bump}
    - {when: {action: go}, value: 1}
  time: [{value: -1}]
"""


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("native")

    def load(text, name="door.yaml", **options):
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_model(folder / name, **options)

    return load


def document(features, **more):
    return json.dumps(
        {"discount": 0.9, "actions": ["a", "b"], "features": features, "rewards": {"r": []}} | more
    )


def test_rules_become_the_tables_that_they_spell(load):
    model = load(DOOR)
    flat = flatten(model)
    assert (model.name, model.features[0].values, model.features[0].label) == (
        "door",
        ("yes", "on", "1"),
        "the door",
    )
    np.testing.assert_allclose(flat.start, 1 / 3)
    stay = [[0, 1, 0], [0, 0, 1]]
    np.testing.assert_allclose(flat.transition.toarray(), [[0, 1, 0], *stay, [0, 0.001, 0.999], *stay])
    np.testing.assert_allclose(flat.sensing.toarray()[:3], [[0, 1], [2 / 3, 1 / 3], [2 / 3, 1 / 3]])
    assert flat.reward.tolist() == [[-1, -1, -1], [0, 0, -81]]
    assert model.rewards[0].says == {-80: "a bump"}


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "  # a note\n\n"),
        lambda text: text.replace("  ", "\t"),
        lambda text: text.replace("    ", "\t"),
        lambda text: text.replace(": ", ":\N{NO-BREAK SPACE}"),
        lambda text: text.replace(": ", ":\t").replace("- ", "-\t"),
        lambda text: "---\n" + text + "...\n",
        lambda text: text.replace("0.9\n", "9E-1\n"),
        lambda text: text.replace("{action: go, door: 1}", "{<<: &go {action: go}, door: '1'}").replace(
            "{action: go}, value", "*go, value"
        ),
    ],
)
def test_the_way_of_saving_a_file_changes_nothing(load, change):
    assert model_hash(load(change(DOOR), "DOOR.YML")) == model_hash(load(DOOR))


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("1: 0.999", "1: 0.9", 9, "door.next sum to 0.901; make them sum to 1"),
        ("on: 1e-3, 1: 0.999", "on: -1, 1: 2", 9, "include -1"),
        ("on: 1e-3", "on: .nan", 9, "needs a number"),
        ("1e-3", "1e999", 9, "sum to inf"),
        ("1/3", "1/0", 16, "needs a number"),
        ("-8e1", "-8e99", 20, "use a number within"),
        ("[on, 1]}", "on}", 9, "no rule of door.next covers action=wait, door=1"),
        ("{then: yes}", "{when: {action: go}, then: yes}", 16, "covers action=wait, door=yes"),
        ("then: on", "then: onn", 10, "'onn' is not a value of door; did you mean 'on'"),
        ("{door: yes}", "{dor: yes}", 10, "did you mean 'door'"),
        ("{door: yes}", "{door: }", 10, "has nothing"),
        ("{action: go}", "{action: run}", 21, "'run' is not an action; use one of wait, go"),
        ("{action: go}", "{next door: on}", 21, "not a name that this rule can use"),
        ("{door: yes}, then", "{next door: yes}, then", 9, "door"),
        ("{no: 2/3, yes: 1/3}", "same as door", 16, "see cannot copy the value 'on'"),
        ("label:", "lable:", 5, "unknown key 'lable' in features.door; did you mean 'label'"),
        ("a bump", "a bump, or two", 20, "quote the text"),
        ("  time:", "  cost:", 22, "'cost' is repeated from line 19"),
        ("[yes, on, 1]", "[yes, on, on]", 6, "'on' appears 2 times"),
        ("[yes, on, 1]", "[]", 6, "needs a list of names"),
        ("    values: [no, yes]\n", "", 14, "sensors.see has no 'values'"),
        ("discount: 0.9", "discount: 1.01", 1, "between 0 and 1"),
        ("discount: 0.9", "name: x", 1, "--discount"),
        ("discount: 0.9", "discount: 0,9", 1, "needs a number"),
        ("discount: 0.9", "horizon: 0", 1, "at least 1"),
        ("  door:", "  action:", 4, "choose another"),
        ("  door:", "  a+b:", 4, "rename it"),
        ("[wait, go]", "[wait, go", 3, "not valid YAML.*from line 2"),
        ("    label", "\tlabel", 5, "both tabs and spaces"),
        ("the door", "the \x00", 5, "control character"),
        ("the door", "!!python/name:int ''", 5, "tag"),
        ("the door", r'"\e[31m"', 5, "control character"),
        ("the door", "*door", 5, "define &door"),
        ("[wait, go]", "&a [wait, *a]", 2, "nothing finished"),
        ("[wait, go]", "[" * 5000, 2, "nest"),
        ("rewards:", "---\nrewards:", 19, "second document"),
        (DOOR, f"```yaml\n{DOOR}```", 1, "Markdown"),
        (DOOR, "# nothing\n", 1, "empty"),
        (DOOR, "- 1\n", 1, "needs a mapping"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_named_with_its_file_and_line(load, old, new, line, message):
    with pytest.raises(InputError, match=rf"door\.yaml, line {line}: .*{message}"):
        load(DOOR.replace(old, new))


def test_another_encoding_is_named(load):
    with pytest.raises(InputError, match="line 5: this is not UTF-8"):
        load(DOOR.replace("the door", "la fenêtre").encode("latin-1"))


def test_alias_expansion_is_refused(load):
    levels = ["a0: &a0 [x, x]"] + [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    with pytest.raises(InputError, match="aliases expand"):
        load("\n".join(levels))


def test_no_sensors_make_an_mdp_and_a_horizon_needs_no_discount(load):
    text = re.sub(r"sensors:.*(?=rewards:)", "sensors:\n", DOOR, flags=re.S).replace(
        "discount: 0.9", "horizon: 3"
    )
    model = load(text)
    assert (model.hidden, model.horizon, model.discount) == ((), 3, 1)
    assert load(text, discount=0.5).discount == 0.5


def test_a_rule_can_follow_the_next_value_of_a_later_feature(load):
    lamp = {"values": ["x", "y"], "start": "same as switch", "next": "same as next switch"}
    flat = flatten(load(document({"lamp": lamp, "switch": {"values": ["x", "y"], "next": "uniform"}})))
    assert flat.start.tolist() == [0.5, 0, 0, 0.5]
    np.testing.assert_array_equal(flat.transition.toarray(), np.tile(flat.start, (8, 1)))


def test_circular_rules_are_refused(load):
    features = {one: {"values": ["x"], "next": f"same as next {other}"} for one, other in ("pq", "qp")}
    with pytest.raises(InputError, match="circular"):
        load(document(features))


def test_a_value_named_like_a_keyword_is_that_value(load):
    flat = flatten(load(document({"f": {"values": ["same", "uniform"], "start": "uniform", "next": "same"}})))
    assert (flat.start.tolist(), flat.transition.indices.tolist()) == ([0, 1], [0, 0, 0, 0])


def test_a_model_too_large_to_list_loads_but_a_table_too_large_does_not(load):
    features = {f"f{at}": {"values": list("wxyz"), "next": "same"} for at in range(20)}
    assert load(document(features)).states == 4**20
    with pytest.raises(InputError, match="fewer features"):
        load(document(features, rewards={"r": [{"when": dict.fromkeys(features, "x"), "value": 1}]}))


VALUES = {"action": ["a", "b"], "f": ["x", "y", "z"], "g": ["x", "y"], "h": ["x", "y", "z"]}
CONDITIONS = st.fixed_dictionaries(
    {},
    optional={
        name: st.lists(st.sampled_from(values), min_size=1, max_size=3) for name, values in VALUES.items()
    },
)


@settings(max_examples=40)
@given(st.lists(CONDITIONS, max_size=5))
def test_the_first_matching_rule_wins(load, conditions):
    features = {name: {"values": VALUES[name], "next": "same"} for name in "fgh"}
    rules = [{"when": when, "value": at} for at, when in enumerate(conditions, 1)]
    expected = []
    for values in itertools.product(*VALUES.values()):
        case = dict(zip(VALUES, values, strict=True))
        matching = (rule for rule in rules if all(case[name] in some for name, some in rule["when"].items()))
        expected.append(next(matching, {"value": 0})["value"])
    assert flatten(load(document(features, rewards={"r": rules}))).reward.ravel().tolist() == expected


TOKENS = re.findall(r"\w+|\W", DOOR)
DAMAGE = st.sampled_from(
    [*sorted(set(TOKENS)), "", "[]", "{}", "~", "uniform", "same as see", "next door", "<<", "?"]
)


@settings(max_examples=150)
@given(st.dictionaries(st.integers(0, len(TOKENS) - 1), DAMAGE, min_size=1, max_size=2))
def test_a_damaged_file_is_read_or_refused_with_a_line(load, damage):
    try:
        outcome = flatten(load("".join(damage.get(at, token) for at, token in enumerate(TOKENS))))
    except InputError as error:
        outcome = error
    if isinstance(outcome, InputError):
        assert re.search(r"door\.yaml, line \d+: ", str(outcome))
    else:
        np.testing.assert_allclose(outcome.transition.sum(axis=1), 1)


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_schema_accepts_a_model_as_an_editor_types_it(name):
    schema = json.loads(schema_path("model").read_text())
    typed = json.loads(json.dumps(yaml.safe_load(model_path(name).read_text())))
    checker = jsonschema.Draft7Validator(schema)
    checker.check_schema(schema)
    assert checker.is_valid(typed)
    assert not checker.is_valid(typed | {"action": []})


def test_a_path_that_is_no_model_is_explained(tmp_path):
    (tmp_path / "notes.txt").touch()
    for source, message in [
        ("lihgt", "one of left, cross"),
        (tmp_path, "folder"),
        (tmp_path / "notes.txt", ".pomdp"),
    ]:
        with pytest.raises(InputError, match=message):
            load_model(source)


def test_outcomes_add_up_where_they_overlap(load):
    mixed = {"same": 0.5, "uniform": 0.3, "x": 0.2}
    flat = flatten(load(document({"f": {"values": ["x", "y", "z"], "next": mixed}})))
    np.testing.assert_allclose(flat.transition.toarray()[:2], [[0.8, 0.1, 0.1], [0.3, 0.6, 0.1]])


def test_a_dense_table_over_many_values_is_refused(load):
    wide = {"values": list(range(10_000)), "next": {"same": 0.5, "uniform": 0.5}}
    with pytest.raises(InputError, match="the limit is 50,000,000"):
        load(document({"f": wide}))
