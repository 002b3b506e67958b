import sys

import numpy as np
import pytest
from served_models import at_the_light, tables


@pytest.fixture
def many():
    return tables("light").explain([at_the_light(green) for green in (0.1, 0.5, 0.9)])


def test_a_result_has_a_length_and_shares_by_name(many):
    assert (len(many), len(many[1]), len(list(many))) == (3, 1, 3)
    assert many["oncoming"].tolist() == many.shares[:, 1].tolist()
    assert many[1].shares_by_name == dict(zip(("light", "oncoming"), many.shares[1], strict=True))
    with pytest.raises(KeyError, match="did you mean 'light'"):
        many["lihgt"]


def test_a_data_frame_has_a_row_for_each_belief(many):
    pandas = pytest.importorskip("pandas")
    frame = many.to_frame()
    assert frame[["light", "oncoming"]].to_numpy().tolist() == many.shares.tolist()
    assert frame["action"].tolist() == many.action.tolist()
    assert many[2].to_frame().iloc[0].tolist() == frame.iloc[2].tolist()
    particles = pandas.DataFrame({"light": ["red", "green"], "oncoming": [0, 0]})
    assert (
        tables("light").flatten({"ego": "line", "particles": particles}).tolist()
        == at_the_light(0.5, 0).tolist()
    )


def test_without_pandas_it_says_what_to_install(many, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ModuleNotFoundError, match="pip install pandas"):
        many.to_frame()


def test_a_plot_draws_the_shares_and_says_what_was_assumed(many):
    figure = pytest.importorskip("matplotlib.figure")
    lines = many.plot(figure.Figure().subplots()).lines
    assert np.array([line.get_ydata() for line in lines]).T.tolist() == many.shares.tolist()
    one = tables("light").explain({"ego": "line"})
    axes = one.plot(figure.Figure().subplots())
    assert [bar.get_width() for bar in axes.patches] == one.shares[::-1].tolist()
    assert "assumed" in axes.texts[0].get_text()
