from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from model_files import REFERENCE, SAMPLES, assert_same_problem, dense
from random_models import random_model, reordered
from scipy.sparse import csr_array

from sip_ros.cli.main import program
from sip_ros.model.factored import Factor, Feature, Role, Slot, Variable
from sip_ros.model.flat import flatten
from sip_ros.model.formats.pomdpx.form import appl_reads
from sip_ros.model.formats.pomdpx.reader import read_pomdpx
from sip_ros.model.load import load_model
from sip_ros.model.mixed import mixed_states
from sip_ros.model.pomdpx_export import write_pomdpx


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.pomdpx"


def outline(model):
    return model.name, model.actions, [(f.name, f.values, f.observed) for f in model.features]


@pytest.mark.parametrize("seed", range(8))
def test_a_model_comes_back_as_it_was(path, seed):
    model = random_model(seed, hidden=3, tangled=seed % 2, sensors=seed % 3)
    assert not write_pomdpx(model, path, keep_variables=True)
    assert outline(read_pomdpx(path)) == outline(model)
    assert_same_problem(read_pomdpx(path), model)


@pytest.mark.parametrize("seed", range(6))
def test_what_appl_cannot_read_is_merged_in_its_numbering(path, seed):
    model, _ = reordered(random_model(seed, observed=1, tangled=True), [1, 0, 2])
    assert write_pomdpx(model, path)
    merged, states = read_pomdpx(path), mixed_states(model).ravel()
    assert appl_reads(merged)
    assert [feature.observed for feature in merged.features] == [True, False]
    transition, sensing, reward, start = dense(model)
    expected = transition[:, states][:, :, states], sensing[:, states], reward[:, states], start[states]
    for found, wanted in zip(dense(merged), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-12)


def test_a_sparse_table_is_written_by_its_cells(tmp_path, path):
    moves = "".join(f"T: 0 : {state} : {(state * 7 + 1) % 500} 1\n" for state in range(500))
    source = tmp_path / "ring.pomdp"
    source.write_text(f"discount: 0.9\nstates: 500\nactions: 1\n{moves}R: 0 : 3 : * 1")
    write_pomdpx(load_model(source), path)
    assert path.stat().st_size < 100_000
    assert_same_problem(read_pomdpx(path), load_model(source), 0)


def test_a_sparse_joint_table_is_split_with_no_override_in_the_start(path):
    """APPL would add a default and its override together there."""
    model = random_model(0, hidden=1, observed=1, values=(40,), actions=2)
    now, after = (tuple(Slot(role, at) for at in range(2)) for role in (Role.NOW, Role.NEXT))
    model = replace(
        model,
        start=(Factor(now, (), csr_array(np.eye(1, 1600, 123))),),
        transitions=(Factor(after, now[:1], csr_array(np.eye(40, 1600, 85))),),
    )
    assert not write_pomdpx(model, path)
    assert "*" not in path.read_text().partition("</InitialStateBelief>")[0]
    ours, theirs = flatten(model), flatten(read_pomdpx(path))
    assert (ours.transition != theirs.transition).nnz == 0
    np.testing.assert_array_equal(ours.start, theirs.start)


def test_any_name_is_written_safely(path):
    model = load_model(SAMPLES / "junction.pomdpx")
    sensors = (Variable("action", ("a b", "a_b")),)
    write_pomdpx(replace(model, name='<"é&>', actions=("*", "</Entry>"), sensors=sensors), path)
    back = read_pomdpx(path)
    assert (back.name, back.actions, back.sensors[0].values) == ('<"é&>', ("*_", "</Entry>"), ("a_b", "a_b_"))
    assert_same_problem(back, model)


def test_an_observed_aspect_of_a_flat_state_becomes_a_sensor(path):
    model = load_model(SAMPLES / "junction.pomdp")
    light = Feature("light", ("red", "green"), (0,), True, codes=np.array([0, 0, 1, 1], np.int32))
    write_pomdpx(replace(model, features=(light, *model.features)), path)
    sensing = dense(read_pomdpx(path))[1].reshape(2, 4, 2, 2)
    np.testing.assert_allclose(sensing.sum(axis=2)[0], [[1, 0], [1, 0], [0, 1], [0, 1]])


def test_the_command_writes_the_file_and_never_over_the_model(path):
    source = REFERENCE / "signal.pomdpx"
    assert CliRunner().invoke(program, ["export", str(source), "-o", str(path)]).exit_code == 0
    assert_same_problem(read_pomdpx(path), read_pomdpx(source), 0)
    for output, words in (
        (path, "an input of this command"),
        (path.with_suffix(".pomdp"), "end the name with"),
    ):
        result = CliRunner().invoke(program, ["export", str(path), "-o", str(output)])
        assert (result.exit_code, words in result.output) == (2, True)
