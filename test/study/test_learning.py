"""The experiments run from end to end. How well a network learns is tested with the networks."""

import pytest
from tiny_network import tiny_tables
from wager import small

from sip_ros.study import learning, occlusion
from sip_ros.study.results import Table
from sip_ros.study.setting import Study


@pytest.fixture(autouse=True)
def _one_core(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0})


def test_tables_4_and_5_have_a_figure_for_every_model_and_probe():
    study = Study([tiny_tables().model], runs=2, samples=50)
    consistency, faithfulness, error = learning.run(study, small(75))
    assert (
        [row["probe"] for row in consistency.rows] == [row["probe"] for row in error.rows] == [*study.probes]
    )
    assert all(row["VoI"] < 30 and row["IoI"] < 30 for row in consistency.rows)  # seeds differ
    (row,) = faithfulness.rows
    assert 50 <= row["constant"] < 100
    assert 0 < row["with"] <= 100
    assert all(row["off"] > 0 < row["zero"] for row in error.rows)


def test_the_continuous_task_is_reported_by_stretch_of_road():
    results = occlusion.run(Study([], runs=1, samples=50), small(5, policy_updates=25))
    tables = {result.name: result for result in results if isinstance(result, Table)}
    assert [row["policy"] for row in tables["occlusion_driving"].rows] == ["sighted", "blind"]
    assert all(row["return"] <= -row["seconds"] for row in tables["occlusion_driving"].rows)
    assert [row["where"] for row in tables["occlusion_opacity"].rows] == [*occlusion.STRETCHES]
