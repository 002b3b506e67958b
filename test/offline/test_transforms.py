"""Against SciPy's rotations, and the rules that tf2 documents."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from sip_ros.offline.transforms import Pose, Transforms
from sip_ros.service.belief import SECOND, Point

ORIGIN = Point(0.0, 0.0, 0.0)


def shifted(x):
    return Pose(Point(x, 0.0, 0.0))


def x_of(tree, frame, seconds):
    fixed, pose = tree.locate(frame, round(seconds * SECOND), "map")
    return fixed, pose and pose.place(ORIGIN).x


@given(st.integers(0, 1000), st.floats(0, 1))
def test_a_point_goes_up_one_branch_and_down_another_between_stamps(seed, part):
    rng, tree = np.random.default_rng(seed), Transforms()
    turns, shifts, point = (
        Rotation.from_quat(rng.normal(size=(4, 4))),
        rng.normal(size=(4, 3)),
        rng.normal(size=3),
    )
    poses = [Pose(Point(*shift), tuple(turn)) for shift, turn in zip(shifts, turns.as_quat(), strict=True)]
    tree.add("earth", "base_link", 3 * SECOND, poses[1])
    tree.add("earth", "base_link", 2 * SECOND, poses[0])
    tree.add("base_link", "lidar", None, poses[2])
    tree.add("earth", "map", None, poses[3])
    on_earth = Slerp([0, 1], turns[:2])(part).apply(turns[2].apply(point) + shifts[2])
    on_earth += (1 - part) * shifts[0] + part * shifts[1]
    fixed, pose = tree.locate("lidar", round((2 + part) * SECOND), "map")
    assert fixed == "map"
    assert pose.place(Point(*point)) == pytest.approx(turns[3].inv().apply(on_earth - shifts[3]), abs=1e-6)


def test_it_does_not_extrapolate_or_bridge_a_long_silence():
    tree = Transforms()
    for seconds in (1, 2, 30):
        tree.add("map", "car", seconds * SECOND, shifted(10.0 * seconds))
    found = [x_of(tree, "car", seconds)[1] for seconds in (0.5, 0.95, 1.5, 2, 15, 30, 31)]
    assert found == [None, 10, 15, 20, None, 300, None]


def test_a_new_parent_holds_from_its_stamp_and_a_tree_without_the_frame_gives_its_root():
    tree = Transforms()
    tree.add("map", "car", 1 * SECOND, shifted(1.0))
    tree.add("ferry", "car", 2 * SECOND, shifted(5.0))
    assert [x_of(tree, "car", seconds) for seconds in (1.9, 2)] == [("map", 1), ("ferry", 5)]
    assert x_of(tree, "elsewhere", 1) == ("elsewhere", 0)


def test_the_last_static_one_counts_and_bad_ones_do_not():
    tree = Transforms()
    for pose in (shifted(1.0), shifted(2.0), shifted(math.nan), Pose(ORIGIN, (0.0, 0.0, 0.0, 0.0))):
        tree.add("map", "pole", None, pose)
    tree.add("a", "b", None, shifted(1.0))
    tree.add("b", "a", None, shifted(1.0))
    assert x_of(tree, "pole", 99) == ("map", 2)
    assert x_of(tree, "a", 0)[0] != "map"
