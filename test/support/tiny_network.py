"""A small network trained on the two_lanes reference model, and histories to feed it."""

import atexit
import shutil
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

from sip_ros.learn.model_env import ModelEnvs
from sip_ros.learn.modules.model_policy import ModelPolicy
from sip_ros.learn.settings import Settings
from sip_ros.learn.training import Training, use_one_thread
from sip_ros.model.load import load_model
from sip_ros.precompute.build import build

MODEL = Path(__file__).parents[1] / "reference" / "two_lanes.pomdpx"
PROBES = ("ks:3", "ge:0.75", "my:3")


@cache
def tiny_tables():
    return build(load_model(MODEL), PROBES)


@cache
def tiny_network(updates=150, rate=0.01):
    """The path of the ONNX file. By default it is trained just enough to show a "?" at the first step."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    use_one_thread()
    tables, path = tiny_tables(), folder / "two_lanes.onnx"
    settings = Settings(PROBES, updates, members=2, width=32, batch=256, fresh=128, rate=rate)
    Training(partial(ModelEnvs, tables.model), path, ModelPolicy(tables), settings, device="cpu").run()
    return path


def tiny_history(steps):
    """Observations (steps, 3) and action indices of a vehicle that waits at the line."""
    observations = np.zeros((steps, 3))
    observations[:, :2] = np.random.default_rng(0).integers(2, size=(steps, 2))
    observations[0, :2] = -1
    return observations, np.zeros(steps, np.int64)
