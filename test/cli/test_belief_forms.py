"""Beliefs as people save and paste them."""

import io
import json

import numpy as np
import pytest
from model_files import REFERENCE, written
from recordings import sip_ros_command
from served_models import tables, tables_folder

from sip_ros.cli.belief_text import parse_numbers, parse_text
from sip_ros.cli.inputs import beliefs_to_build_on, read_beliefs
from sip_ros.errors import InputError

BELIEFS = [[0.7, 0.3], [0.25, 0.75], [1.0, 0.0]]


def saved(save, beliefs=BELIEFS, **options):
    file = io.BytesIO()
    save(file, np.array(beliefs), **options)
    return file.getvalue()


TEXTS = {
    "csv": "0.7,0.3\n0.25,0.75\n1,0\n",
    "csv with a heading and empty rows": 'p left,"p right"\n\n"0.7", "0.3"\n,\n.25,.75,\n1,0',
    "csv from pandas": ",0,1\n0,0.7,0.3\n1,0.25,0.75\n2,1.0,0.0\n",
    "csv with decimal commas": "sep=;\n0,7;0,3\n0,25;0,75\n1;0\n",
    "csv from the second column": ",0.7,0.3\n,0.25,0.75\n,1,0\n",
    "tabs": "0.7\t0.3\n0.25\t0.75\n1\t0\n",
    "savetxt": saved(np.savetxt, header="left right").decode(),
    "savetxt with commas": saved(np.savetxt, delimiter=",").decode(),
    "json lines": "\n".join(map(json.dumps, BELIEFS)),
    "json array": json.dumps(BELIEFS),
    "json array, indented": json.dumps(BELIEFS, indent=2),
    "echo": "".join(f"model: tiger\nprobabilities:\n- {a}\n- {b}\nstep: 4\n---\n" for a, b in BELIEFS),
    "echo of a field": "".join(f"array('d', {row})\n---\n" for row in BELIEFS),
}


@pytest.fixture
def read(tmp_path):
    return lambda content: (
        tables("tiger")
        .flatten(read_beliefs(str(written(tmp_path, "b", content)), tables("tiger")).beliefs)
        .tolist()
    )


@pytest.mark.parametrize("form", TEXTS)
def test_each_form_with_each_line_end_and_encoding(read, form):
    for end, encoding in (("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16"), ("\r", "cp1252")):
        assert read(TEXTS[form].replace("\n", end).encode(encoding)) == BELIEFS


def test_npy_and_a_single_belief(read):
    assert read(saved(np.save)) == read(saved(np.save, np.asfortranarray(BELIEFS).astype(">f8"))) == BELIEFS
    for content in (
        saved(np.save, BELIEFS[0]),
        saved(np.savetxt, BELIEFS[0]),
        json.dumps(BELIEFS[0], indent=1),
    ):
        assert read(content) == BELIEFS[:1]


def test_columns_that_are_named_for_states_go_by_their_names(read):
    left, right = tables("tiger").model.variables[0].values
    assert read(f"{right.upper()},{left}\n0.3,0.7\n") == BELIEFS[:1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("0.7,0.3\n0.5,half\n", "line 2: 'half'"),
        ("0.7,0.3\n0.2,0.3,0.5\n", "line 2: the belief has 3 probabilities"),
        ("0,1\n0.7,0.3\n", "line 1: 0 and 1 may be a heading or a belief"),
        ("[[0.7, 0.3],\n [0.7, 0.9]]", "item 2: the probabilities sum to 1.6"),
        ("[[0.7, 0.3],\n [0.7 0.3]]", "line 2: this is not a JSON list"),
        ("#N/A,#N/A\n0.7,0.3\n", "line 1: '#N/A'"),
        ("a,b\n", "holds no belief"),
        (saved(np.save)[:-4], "not a whole array"),
        (saved(np.save, np.array([{}], object)), "not a whole array of numbers"),
        (saved(np.savez), "this is not text"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused_with_its_place(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    "pasted",
    [
        *(
            "array('d', [0.7, 0.3])\n---",
            "array([0.7, 0.3], dtype=float32)",
            "np.array([0.7,\n 0.3])",
            "[0.7 0.3]",
        ),
        *("[np.float64(0.7), np.float64(0.3)]", "tensor([0.7000, 0.3000], dtype=torch.float64)", "0.7; 3e-1"),
        *("- 0.7\r\n- 0.3\r\n---", "- 0.7 - 0.3", "probabilities: [0.7, 0.3]"),
        "header:\n  stamp:\n    sec: 5\nmodel: tiger\nprobabilities:\n- 0.7\n- 0.3\nstep: 4\nobservation: []\n---\n",
    ],
)
def test_a_pasted_belief(pasted):
    assert parse_numbers(pasted) == [0.7, 0.3]


def test_a_belief_that_was_shortened_in_print_says_so_and_a_minus_is_kept():
    with pytest.raises(InputError, match="--full-length"):
        parse_numbers("- 0.7\n- '...'")
    assert parse_numbers("- -0.7 -0.3") == [-0.7, -0.3]


def test_build_takes_the_same_files(tmp_path):
    path = written(tmp_path, "b.csv", TEXTS["csv"])
    assert beliefs_to_build_on(path, tables("tiger").model).tolist() == BELIEFS
    sip_ros_command("build", REFERENCE / "tiger.pomdpx", "--beliefs", path, "-o", tmp_path / "t.tables")


BY_NAME = {"ego": "line", "light": {"red": 0.5, "green": 0.5}, "oncoming": [0.7, 0.3]}
TYPED = "ego=line light=red:0.5,green:0.5 oncoming=0.7,0.3"


@pytest.mark.parametrize(
    "typed", [TYPED, "ego = line, light = red: .5, green: .5; oncoming=[0.7, 0.3]\n", json.dumps(BY_NAME)]
)
def test_a_belief_typed_by_name(typed):
    assert parse_text(typed) == BY_NAME


@pytest.mark.parametrize(
    "typed", ["light=red,green", "light=red:1,0.5", "light=red:1,red:2", "light=a light=b"]
)
def test_a_feature_that_cannot_be_read_is_named(typed):
    with pytest.raises(InputError, match="'light'"):
        parse_text(typed)


def test_every_command_takes_beliefs_by_name_and_says_what_it_assumed(tmp_path):
    path, expected = tables_folder() / "light.tables", tables("light").explain(BY_NAME)
    particles = {"particles": [{"ego": "line", "light": "red", "oncoming": "none"}]}
    for text in (
        f"\ufeff# two\r\n{TYPED}\r\n\r\nego=line light=red oncoming=none",
        json.dumps([BY_NAME, particles]),
    ):
        file = written(tmp_path, "b.txt", text)
        lines = sip_ros_command("explain", path, "--beliefs", file, "--json").stdout.splitlines()
        first, second = map(json.loads, lines)
        assert (first["shares"], first["assumed_joint"]) == (expected.shares_by_name, True)
        assert not second["assumed_joint"]
        assert beliefs_to_build_on(file, tables("light").model)[1].max() == 1
    steps = written(tmp_path, "t.json", json.dumps({"steps": [{"belief": BY_NAME, "action": "stop"}]}))
    for command in (
        *(["explain", path, "--belief", TYPED], ["explain", path, "--beliefs", file]),
        *(["why", path, "--belief", TYPED], ["influence", path, steps]),
    ):
        assert "typical joint was assumed" in " ".join(sip_ros_command(*command).stdout.split())
    assert (
        "'light' has no value 'blue'"
        in sip_ros_command("explain", path, "--belief", "light=blue", status=2).output
    )
