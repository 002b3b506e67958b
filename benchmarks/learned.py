"""A learned policy's tick of 20 instances, beside the same graph in PyTorch.

    python benchmarks/learned.py

The time does not depend on the weights, so each network has the default size and a single update.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from timing import print_header, print_row, use_one_core

from sip_ros.learn import checkpoint, sources
from sip_ros.learn.environments.coding import Coding
from sip_ros.learn.modules.graph import Graph
from sip_ros.learn.modules.meta import Architecture, Meta
from sip_ros.learn.network import load_network
from sip_ros.learn.settings import Settings
from sip_ros.learn.training import Training, use_one_thread
from sip_ros.model.load import BUILT_IN

INSTANCES = 20
SETTINGS = Settings(("ks:3", "my:3"), updates=1, policy_updates=1, fresh=1)


def milliseconds(job, *arguments):
    """The median and the 99th percentile."""
    seconds = []
    for _ in range(500):
        began = time.perf_counter()
        job(*arguments)
        seconds.append(time.perf_counter() - began)
    return (1000 * np.percentile(seconds[20:], [50, 99])).tolist()


def measure(name, path):
    Training(sources.environment(name, None, None)[0], path, None, SETTINGS, device="cpu").run()
    network, coding = (
        load_network(path),
        Coding(**checkpoint.read(path.with_suffix(checkpoint.SUFFIX))["coding"]),
    )
    shape = Architecture(
        coding, len(network.actions), 1, SETTINGS.probes, SETTINGS.members, SETTINGS.width, True
    )
    inputs = network.start(INSTANCES), np.zeros((INSTANCES, network.input_size), np.float32)
    inputs += (np.zeros(INSTANCES, np.int64),)
    for probe in SETTINGS.probes:
        median, tail = milliseconds(network.step, *inputs, probe)
        with torch.inference_mode():
            eager, _ = milliseconds(
                Graph(Meta(shape)), *map(torch.as_tensor, (*inputs, network.header.heads[probe]))
            )
        print_row(name, probe, median, tail, eager, eager / median)


if __name__ == "__main__":
    use_one_core()
    use_one_thread()
    print_header("task", "probe", "tick (ms)", "99th percentile", "PyTorch, graph alone (ms)", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        for name in (*BUILT_IN, "occlusion"):
            measure(name, Path(folder, f"{name}.onnx"))
