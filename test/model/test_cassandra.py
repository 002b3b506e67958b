import re
import tracemalloc

import numpy as np
import pytest
from model_files import SAMPLES, assert_refused, assert_same_problem, dense, edited, written

from sip_ros.model.flat import flatten
from sip_ros.model.formats import entry_tables
from sip_ros.model.formats.cassandra.reader import read_pomdp
from sip_ros.model.load import load_model

JUNCTION = (SAMPLES / "junction.pomdp").read_text()
START = "start: 0.375 0.125 0.375 0.125"


@pytest.fixture
def read(tmp_path):
    return lambda text, **options: read_pomdp(written(tmp_path, "m.pomdp", text), **options)


def test_it_is_the_model_of_the_pomdpx_file(read):
    assert_same_problem(read(JUNCTION), load_model(SAMPLES / "junction.pomdpx"))


def random_file(rng):
    """A file in every form of statement, and the dense arrays that its statements paint."""
    counts = {"a": rng.integers(1, 4), "s": rng.integers(2, 5), "o": rng.integers(1, 4)}
    axes = {"T": "ass", "O": "aso", "R": "asso"}
    arrays = {key: np.zeros([counts[axis] for axis in kinds]) for key, kinds in axes.items()}
    lines = ["discount: 0.5", "values: cost"]
    for key, axis in {"states": "s", "actions": "a", "observations": "o"}.items():
        lines.append(f"{key}: " + " ".join(f"{axis}{index}" for index in range(counts[axis])))

    def state(key, where, text, values):
        words = [
            "*" if at is None else rng.choice([f"{axis}{at}", str(at)])
            for axis, at in zip(axes[key], where, strict=False)
        ]
        lines.append(f"{key}: {' : '.join(words)} {text}")
        arrays[key][tuple(slice(None) if at is None else at for at in where)] = values

    for key in "TO":
        state(key, [None], "uniform", 1 / arrays[key].shape[-1])
    for key in ["R", *rng.choice(list(axes), 15)]:
        shape = arrays[key].shape
        given = rng.integers(2 if key == "R" else 1, len(shape) + 1)
        where = [rng.choice([None, *range(size)]) for size in shape[:given]]
        if key == "R":
            values = rng.integers(-9, 9, shape[given:])
        elif key == "T" and given == 1 and rng.random() < 0.5:
            state(key, where, "identity", np.eye(shape[1]))
            continue
        elif given == 3:
            state(key, [*where[:2], None], "0", 0)
            state(key, [*where[:2], rng.integers(shape[2])], "1", 1)
            continue
        else:
            values = rng.multinomial(4, np.ones(shape[2]) / shape[2], shape[given:2]) / 4
        state(key, where, "\n" + " ".join(map(str, np.ravel(values))), values)
    return "\n".join(lines), arrays


def test_random_files_of_every_form_match_dense_painting(read):
    for seed in range(60):
        text, arrays = random_file(np.random.default_rng(seed))
        transition, sensing, reward, _ = dense(read(text))
        np.testing.assert_allclose(transition, arrays["T"])
        np.testing.assert_allclose(sensing, arrays["O"])
        np.testing.assert_allclose(reward, -np.einsum("ast,ato,asto->as", *arrays.values()), atol=1e-12)


@pytest.mark.parametrize(
    ("start", "weights"),
    [
        ("", [1, 1, 1, 1]),
        ("start: uniform", [1, 1, 1, 1]),
        ("start: red-busy", [0, 1, 0, 0]),
        ("start: 2", [0, 0, 1, 0]),
        ("start: 0 1 0 0", [0, 1, 0, 0]),
        ("start: red-busy green-busy", [0, 1, 0, 1]),
        ("start include: 0 green-busy", [1, 0, 0, 1]),
        ("start  exclude : red-clear", [0, 1, 1, 1]),
        ("start:\n0.333 0.333\n0.333 0", [1, 1, 1, 0]),
    ],
)
def test_every_form_of_start_and_reset_to_it(read, start, weights):
    transition, _, _, belief = dense(read(edited(JUNCTION, START, start)))
    np.testing.assert_allclose(belief, np.divide(weights, sum(weights)))
    np.testing.assert_allclose(transition[1], [belief] * 4)


def test_no_observations_make_an_mdp_with_its_own_forms_of_reward(read):
    head = "discount: 0.5\nstates: 2\nactions: 3\nstart: 1\nT: *\n0.25 0.75\n1 0\n"
    model = read(head + "R: 0\n4 8\n2 99\nR: 1 : 0\n0 4\nR: 2 : * : 0 -4")
    assert not model.hidden
    np.testing.assert_allclose(flatten(model).reward, [[7, 2], [3, 0], [-1, -4]])
    np.testing.assert_array_equal(flatten(model).start, [0, 1])


def test_names_may_look_like_keywords(read):
    text = JUNCTION.replace("go", "R").replace("red-clear", "start").replace("wait", "t")
    assert_same_problem(read(text), read(JUNCTION))


VARIANTS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "tight": lambda text: text.replace(" : ", ":").replace(": ", ":").rstrip(),
    "one line": lambda text: text.partition("\n")[2].replace("\n", " "),
    "comments": lambda text: text.replace("\n", " # T: 0 : 0 : 0 1\n"),
    "latin-1 comment": lambda text: "# Kaelbling, \xe9t\xe9\n".encode("latin-1") + text.encode(),
    "blank lines": lambda text: "\n\n" + text.replace("\n", "\n \n\n"),
    "exponents": lambda text: re.sub(r"\d\.\d+", lambda found: f"{float(found[0]):E}", text),
    "short numbers": lambda text: text.replace("0.", ".").replace(" 10", " +10."),
    "upper case": str.upper,
    "colon before a number": lambda text: text.replace("safe 0", "safe : 0").replace("* -", "* : -"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_layout_changes_nothing(tmp_path, read, variant):
    path = written(tmp_path, "VARIANT.POMDP", VARIANTS[variant](JUNCTION))
    assert_same_problem(load_model(path), read(JUNCTION), 0)


def test_a_missing_discount_offers_the_option_and_is_not_taken_for_1(tmp_path, read):
    assert read(edited(JUNCTION, "discount: 0.9", "discount: 1.0")).discount == 1
    text = edited(JUNCTION, "discount: 0.9", "")
    assert_refused(read_pomdp, written(tmp_path, "d.pomdp", text), 1, "--discount")
    assert read(text, discount=0.8).discount == 0.8


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("T: go", "T: goo", 14, "did you mean 'go'"),
        ("* : 2 : safe", "* : 4 : safe", 20, "they run from 0 to 3"),
        ("0.4 0.6", "0.4 0.5", 18, "next state 'red-clear' sum to 0.9"),
        ("0.4 0.6", "1.4 -0.4", 18, "found 1.4; use a probability"),
        ("0.4 0.6", "0,4 0,6", 18, "found '0,4'"),
        ("0.4 0.6", "0.4", 18, "it needs 2, one for each observation"),
        ("* -20", "* nan", 24, "finite number"),
        ("* -20", "* 1e999", 24, "finite number"),
        ("* -20", "* 1e308", 24, "use a reward within"),
        ("* -20", "* : " + "T: " * 300_000, 24, "it needs 1"),
        ("* -20", "*", 24, "ends before its number"),
        ("* -20", "* : * : * -20", 24, "too many colons"),
        ("T: go : * reset", "", 27, "no probability is given in T for action 'go'"),
        ("T: go : * reset", "T: go reset", 14, "reset cannot stand"),
        ("T: go : * reset", "T: go : * reset\nstart: uniform", 15, "given twice"),
        ("O: * : *\n0.1 0.9", "O: * identity", 16, "as many observations as states"),
        ("actions: wait go", "", 9, "`actions:` is missing"),
        ("actions: wait go", "action: wait go", 5, "found 'action:'"),
        ("wait go", "wait wait", 5, "listed twice"),
        ("observations: safe unsafe", "", 16, "add `observations:`"),
        ("values: reward", "values: profit", 3, "reward, cost"),
        (START, "start: 0.5 0.5", 7, "2 probabilities for 4 states"),
        (START, "start: 0.5 0.5 0.5 0.5", 7, "sum to 2"),
        (START, "start exclude: *", 7, "leaves no state"),
        ("# The", "The", 1, "start each statement with"),
        ("red-clear red-busy green-clear green-busy\nactions: wait go", "4000000\nactions: 99", 4, "pairs"),
        ("red-clear red-busy green-clear green-busy", "9000000000", 4, "limit of 5,000,000"),
        ("red-clear red-busy green-clear green-busy", "9" * 5000, 4, "limit of 5,000,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_mistakes_name_the_line_and_the_fix(tmp_path, old, new, line, words):
    assert_refused(read_pomdp, written(tmp_path, "m.pomdp", edited(JUNCTION, old, new)), line, words)


@pytest.mark.parametrize(("end", "line"), [("T: wait", 7), ("0 0 0.5", 9), ("O: *", 14), ("R: wait", 21)])
def test_a_truncated_file_is_refused(tmp_path, end, line):
    path = written(tmp_path, "m.pomdp", JUNCTION[: JUNCTION.index(end)])
    assert_refused(read_pomdp, path, line, "it needs 16" if line == 9 else "truncated")


def cell_by_cell(model):
    """A line for each number of each table, first wrong and then right, with the tables mixed."""
    transition, sensing, reward, _ = dense(model)
    lines = []
    for scale in (0.5, 1):
        for action, state, other in np.ndindex(transition.shape):
            lines.append(f"T: {action} : {state} : {other} {scale * transition[action, state, other]}")
            lines.append(f"O:{action}:{state}:{other % 2}\t{scale * sensing[action, state, other % 2]} \n")
            lines.append(f"R : {model.actions[action]} : {state} : * : * {scale * reward[action, state]:e}")
    return JUNCTION[: JUNCTION.index("T: wait")] + "\n".join(lines)


def test_long_runs_of_plain_lines_mean_the_same(read):
    assert_same_problem(read(cell_by_cell(read(JUNCTION))), read(JUNCTION))


@pytest.mark.parametrize(
    ("new", "words"),
    [("9 0.5", "no next state 9"), ("1 0.5e", "finite"), ("1 0.5\n0.5", "has 2 numbers"), ("1 5", "found 5")],
)
def test_a_mistake_within_a_run_keeps_its_line(tmp_path, read, new, words):
    text, old = cell_by_cell(read(JUNCTION)), "T: 0 : 1 : 1 0.5"
    path = written(tmp_path, "m.pomdp", edited(text, old, "T: 0 : 1 : " + new))
    assert_refused(read_pomdp, path, text[: text.index(old)].count("\n") + 1, words)


def test_utf_16_is_named_as_the_cause(tmp_path):
    assert_refused(read_pomdp, written(tmp_path, "m.pomdp", JUNCTION.encode("utf-16")), 1, "UTF-8")


def test_memory_follows_the_non_zero_entries(read):
    """Any array of states² would take 20 GB."""
    text = (
        "discount: 0.9\nstates: 50000\nactions: 2\nobservations: 2\n"
        "T: * : * : * 0\nT: * identity\nT: 1 : 7 uniform\nO: * uniform\n"
        "R: * : * : * : * -1\nR: * : * : 3 : * 49999\nR: 0 : 5 : 5 : 1 3\n"
    )
    tracemalloc.start()
    reward = flatten(read(text)).reward
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 150e6
    np.testing.assert_allclose(reward[[0, 0, 0, 1], [0, 3, 5, 7]], [-1, 49999, 1, 0], atol=1e-6)


def test_an_expectation_is_the_same_however_its_outcomes_are_batched(read, monkeypatch):
    text = JUNCTION + "R: * : * : 1 : safe 7\nR: wait : 0 : 0 : * 3"
    whole = read(text)
    monkeypatch.setattr(entry_tables, "_OUTCOMES_AT_ONCE", 1)
    assert_same_problem(read(text), whole, 0)


def test_a_table_past_the_limit_is_refused_before_it_is_built(tmp_path):
    text = "discount: 0.9\nstates: 100000\nactions: 1\nT: * uniform\nT: 0 : 0 : 0 0.00001\nR: * : * : * 1"
    assert_refused(read_pomdp, written(tmp_path, "m.pomdp", text), 6, "limit of 200,000,000")
