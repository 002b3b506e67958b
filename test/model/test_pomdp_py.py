"""Importing problems of the real pomdp_py."""

import random

import numpy as np
import pytest

from sip_ros import InputError, load_model
from sip_ros.model.flat import flatten
from sip_ros.model.pomdp_py_import import model_from_pomdp_py

pomdp_py = pytest.importorskip("pomdp_py", reason="it has no wheel for every Python")
tiger = pytest.importorskip("pomdp_py.problems.tiger.tiger_problem")


def test_tiger_is_what_the_library_s_own_converter_writes(tmp_path):
    problem = tiger.TigerProblem.create(belief=0.7)
    model = model_from_pomdp_py(problem, discount=0.95)
    assert model.actions == ("listen", "open-left", "open-right")
    assert model.features[0].values == ("tiger-left", "tiger-right")
    listed = pomdp_py.to_pomdp_file(problem.agent, str(tmp_path / "tiger.pomdp"))
    states, actions, readings = (np.argsort([str(one) for one in part]) for part in listed)
    ours, theirs = flatten(model), flatten(load_model(tmp_path / "tiger.pomdp"))
    rows = (2 * actions[:, None] + states).ravel()
    np.testing.assert_allclose(
        ours.transition.toarray(), theirs.transition.toarray()[rows][:, states], atol=1e-8
    )
    np.testing.assert_allclose(ours.sensing.toarray(), theirs.sensing.toarray()[rows][:, readings])
    np.testing.assert_allclose(ours.reward, theirs.reward[actions][:, states])
    np.testing.assert_allclose(ours.start, theirs.start[states])


def test_features_are_functions_of_the_state_and_the_start_may_be_particles():
    left, right = map(tiger.TigerState, ("tiger-left", "tiger-right"))
    problem = tiger.TigerProblem(0.15, left, pomdp_py.Particles([left, left, left, right]))
    side = {"of": lambda state: state.name.removeprefix("tiger-"), "label": "the tiger"}
    model = model_from_pomdp_py(
        problem.agent, discount=0.95, features={"side": side, "left": left.__eq__}, step_seconds=2
    )
    assert [one.values for one in model.features] == [("left", "right"), ("False", "True")]
    assert flatten(model).codes.tolist() == [[0, 1], [1, 0]]
    assert flatten(model).start.tolist() == [0.75, 0.25]
    assert (model.features[0].label, model.step_seconds) == ("the tiger", 2)


@pytest.mark.parametrize(
    ("part", "method", "instead", "words"),
    [
        (tiger.TransitionModel, "get_all_states", pomdp_py.TransitionModel.get_all_states, "get_all_states"),
        (tiger.TransitionModel, "probability", lambda *_: 0, "step, given .*tiger-left.*above 0"),
        (tiger.RewardModel, "sample", lambda *_: random.random(), "draw none at random"),
        (tiger.TigerState, "__str__", object.__repr__, "give their class a __str__"),
    ],
)
def test_a_problem_that_cannot_be_listed_is_refused(monkeypatch, part, method, instead, words):
    problem = tiger.TigerProblem.create()
    monkeypatch.setattr(part, method, instead)
    with pytest.raises(InputError, match=words):
        model_from_pomdp_py(problem, discount=0.95)
