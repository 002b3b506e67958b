import numpy as np
import pytest
from scipy import sparse

from sip_ros.errors import InputError
from sip_ros.model.archive import model_hash
from sip_ros.model.flat import flatten
from sip_ros.model.matrices import model_from_arrays

EVEN = np.full((2, 2), 0.5)
T = np.array([np.eye(2), EVEN, EVEN])
Z = np.array([[[0.85, 0.15], [0.15, 0.85]], EVEN, EVEN])
R = np.array([[-1.0, -1], [-100, 10], [10, -100]])


def test_arrays_come_back_as_given_and_are_not_shared():
    moves = sparse.csr_array(T.reshape(6, 2))
    model = model_from_arrays(moves, Z, R, discount=0.95, start=[0.2, 0.8])
    moves.data[:] = 0
    flat = flatten(model)
    np.testing.assert_array_equal(flat.transition.toarray(), T.reshape(6, 2))
    np.testing.assert_array_equal(flat.sensing.toarray(), Z.reshape(6, 2))
    np.testing.assert_array_equal(flat.reward, R)
    assert flat.start.tolist() == [0.2, 0.8]


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        list,
        lambda array: [sparse.csr_matrix(one) for one in array],
        lambda array: tuple(sparse.coo_array(one) for one in array),
        lambda array: sparse.dok_array(array.reshape(6, 2)),
    ],
)
def test_every_form_gives_the_same_model(form):
    by_transition = np.repeat(R[:, :, None], 2, axis=2)
    model = model_from_arrays(form(T), form(Z), form(by_transition), discount=0.95)
    assert model_hash(model) == model_hash(model_from_arrays(T, Z, R, discount=0.95))


def test_features_split_the_states_with_the_first_varying_slowest():
    terms = {"time": -np.ones((1, 6)), "goal": np.eye(1, 6)}
    features = {"ego": 3, "lane": ["clear", "busy"]}
    model = model_from_arrays(
        [np.eye(6)], np.eye(6), terms, discount=0.9, features=features, observed=["ego"]
    )
    assert flatten(model).codes.tolist() == [[0, 0, 1, 1, 2, 2], [0, 1, 0, 1, 0, 1]]
    assert [feature.name for feature in model.hidden] == ["lane"]
    assert [term.name for term in model.rewards] == ["time", "goal"]


def test_no_observations_make_an_mdp_and_one_matrix_serves_every_action():
    assert not model_from_arrays(T, None, R, discount=0.9).hidden
    shared = flatten(model_from_arrays(T, Z[0], R, discount=0.9)).sensing
    np.testing.assert_array_equal(shared.toarray(), np.tile(Z[0], (3, 1)))


def test_a_large_sparse_model_stays_sparse():
    stay = sparse.identity(200_000, format="csr")
    assert (
        flatten(model_from_arrays([stay], [stay], np.zeros((1, 200_000)), discount=0.9)).sensing.nnz
        == 200_000
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"transitions": T.transpose(1, 0, 2)}, "action first"),
        ({"transitions": T * 0.9}, "action=a0, state=s0 sum to 0.9"),
        ({"transitions": [[[1, 0], [1]]]}, "not a rectangular array"),
        ({"transitions": []}, r"shape \(0,\)"),
        ({"observations": Z.transpose(1, 0, 2)}, r"\(3, 2, observations\)"),
        ({"observations": Z * np.nan}, "include nan"),
        ({"rewards": R.T}, "transpose it"),
        ({"rewards": R * np.inf}, "reward is -inf"),
        ({"start": [1, 0, 0]}, "start has 3 entries"),
        ({"start": [1.5, -0.5]}, "include -0.5"),
        ({"actions": ["a", "a", "b"]}, "'a' appears 2 times"),
        ({"actions": ["a"]}, "has 3 actions"),
        ({"features": {"x": 3}}, "there are 2 states"),
        ({"observed": ["stat"]}, "did you mean 'state'"),
        ({"discount": 1.01}, "between 0 and 1"),
    ],
)
def test_a_mistake_is_named(change, message):
    with pytest.raises(InputError, match=message):
        model_from_arrays(**{"transitions": T, "observations": Z, "rewards": R, "discount": 0.9} | change)
