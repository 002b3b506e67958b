"""The smallest model worth solving. Running it once compiles the kernels before a clock starts."""

from functools import cache

import numpy as np

from sip_ros.model.factored import Model
from sip_ros.model.matrices import model_from_arrays


@cache
def warm_up_model() -> Model:
    """Guess a coin that is tossed afresh at every step."""
    even = np.full((2, 2, 2), 0.5)
    return model_from_arrays(even, even, np.eye(2), discount=0.5)
