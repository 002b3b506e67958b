"""Reading every subset at once gives what reading them one by one does."""

import numpy as np
import pytest
from random_models import random_beliefs, random_model

import sip_ros
from sip_ros.explain.tables import Tables


@pytest.mark.parametrize(
    ("options", "exact"),
    [
        ({"hidden": 3, "observed": 1, "values": (2, 3)}, 10),
        ({"hidden": 5, "observed": 0, "values": (2,)}, 10),
        ({"hidden": 6, "observed": 0, "values": (2,)}, 3),
    ],
)
def test_the_lattice_agrees_with_a_product_per_block(monkeypatch, options, exact):
    monkeypatch.setattr("sip_ros.tables.game.MAX_EXACT", exact)
    monkeypatch.setattr("sip_ros.tables.game.ORDERS", 2)
    monkeypatch.setattr("sip_ros.precompute.tuning.WHOLE_BYTES", 0)
    model = random_model(1, discount=0.7, **options)
    packed = sip_ros.build(model, "ks:2", seconds=1, reasons=False).packed
    beliefs = np.vstack([random_beliefs(model, 30), packed.beliefs(packed.sample)[:90]])  # some are revealed
    found = []
    for least in (0, 2**30):
        monkeypatch.setattr("sip_ros.explain.value.probed.MANY_SUBSETS", least)
        monkeypatch.setattr("sip_ros.explain.value.probed.MANY_VECTORS", least)
        found.append([Tables(packed).explain(beliefs, probe).subsets for probe in ("ks:1", "ks:2")])
    assert np.max(found[1]) > 0.01
    np.testing.assert_allclose(*found, atol=1e-4)
