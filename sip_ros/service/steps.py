"""The surprise of each belief of one explainer, given the belief of its instance's step before."""

import numpy as np

from sip_ros.arrays import Floats, Ints
from sip_ros.explain.explainer import Explainer
from sip_ros.explain.vehicle.surprise import Surprises
from sip_ros.service.window import ADVANCE, SLOT, with_rows


class Steps:
    def __init__(self, explainer: Explainer) -> None:
        self._explainer = explainer
        self._latest = np.zeros((0, explainer.input_size))  # by slot

    def surprises(self, inputs: Floats, rows: Ints, slots: int) -> Surprises:
        if (predictor := self._explainer.predictor) is None:
            return Surprises.none(len(rows))
        self._latest = with_rows(self._latest, slots)
        return predictor.surprises(inputs, rows[:, SLOT].copy(), rows[:, ADVANCE].copy(), self._latest)
