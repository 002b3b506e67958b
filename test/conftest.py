import sys
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, settings

# Under colcon, the extras may be absent.
_NEEDS = {
    "learn/*": "torch",
    "study/test_learning.py": "torch",
    "explain/test_counterfactual.py": "shapiq",
}
collect_ignore_glob = [pattern for pattern, package in _NEEDS.items() if not find_spec(package)]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _ieee_floats():
    """Training flushes denormals to zero for its whole process, and Hypothesis refuses that."""
    if torch := sys.modules.get("torch"):
        torch.set_flush_denormal(False)
