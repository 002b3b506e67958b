import shutil

import pytest
from served_models import tables_folder

from sip_ros.errors import InputError
from sip_ros.service.library import load_library, load_tables_dir


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(tables_folder(), tmp_path / "tables")


def test_models_are_served_by_their_own_names(folder):
    (folder / "tiger.tables").rename(folder / "OTHER.TABLES")
    (folder / "notes.txt").write_text("not tables")
    assert sorted(load_tables_dir(folder)) == ["light", "signal", "tiger"]


def test_a_file_that_goes_bad_keeps_serving_and_one_that_is_removed_does_not(folder):
    before = load_library(folder)
    (folder / "light.tables").write_bytes(b"cut")
    (folder / "signal.tables").unlink()
    after = load_library(folder, previous=load_library(folder, previous=before))
    assert after.explainers == {name: before.explainers[name] for name in ("light", "tiger")}
    assert ["light.tables" in problem for problem in after.problems] == [True]
    with pytest.raises(InputError, match=r"light\.tables"):
        load_tables_dir(folder)


def test_a_bad_file_in_another_folder_keeps_the_old_one_serving_too(folder):
    before = load_library(tables_folder())
    (folder / "light.tables").write_bytes(b"cut")
    assert (
        load_library(folder, previous=load_library(folder, previous=before)).explainers["light"]
        is before.explainers["light"]
    )


def test_two_files_of_one_model_are_reported(folder):
    shutil.copy(folder / "tiger.tables", folder / "tiger2.tables")
    assert "also holds 'tiger'" in load_library(folder).problems[0]


def test_nothing_to_serve_is_an_error(folder, tmp_path):
    for place, says in (
        (tmp_path, "sip-ros build"),
        (tmp_path / "none", "No such"),
        ("", "parameter `tables`"),
    ):
        with pytest.raises(InputError, match=says):
            load_library(place)
    with pytest.raises(InputError, match=r"ge:0\.5"):
        load_library(folder, probe="ge:0.5")
