"""A trained ensemble as one ONNX file."""

from __future__ import annotations

import copy
import io
import json
import warnings

import numpy as np
import onnx
import torch

from sip_ros.arrays import Floats
from sip_ros.learn.deployed.header import DIGEST, FORMAT, UNSEALED, Component, Metadata, Worded, sealed
from sip_ros.learn.environments.coding import Coding
from sip_ros.learn.environments.contract import Checked
from sip_ros.learn.model_env import plainly_final
from sip_ros.learn.modules.graph import INPUTS, OUTPUTS, Graph
from sip_ros.learn.modules.meta import Meta
from sip_ros.learn.modules.stages import GIVEN
from sip_ros.model.archive import model_hash
from sip_ros.model.factored import Feature, Variable
from sip_ros.model.flat import flatten
from sip_ros.model.wording import label, phrase
from sip_ros.tables.probe import DEFAULT

OPSET = 17
_REACH = 10  # deviations from the mean, within which an observation is explained


def traced(meta: Meta) -> bytes:
    """The graph, with no header yet."""
    graph, data = Graph(copy.deepcopy(meta).cpu()).eval(), io.BytesIO()
    example = (
        torch.zeros(3, sum(graph.parts)),
        torch.zeros(3, len(meta.shape.coding.low)),
        torch.zeros(3).long(),
        torch.zeros(2).long(),
    )
    batched = {name: {0: "instances"} for name in (*INPUTS, *OUTPUTS)} | {"heads": {0: "heads"}}
    # The tracing exporter is deprecated, but its successor takes many times longer and needs onnxscript.
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            graph,
            example,
            data,  # type: ignore[arg-type]
            input_names=INPUTS,
            output_names=OUTPUTS,
            dynamic_axes=batched,
            opset_version=OPSET,
            dynamo=False,
        )
    return data.getvalue()


def with_header(graph: bytes, header: Metadata) -> bytes:
    model = onnx.load_from_string(graph)
    onnx.helper.set_model_props(model, {FORMAT: json.dumps(header._asdict()), DIGEST: UNSEALED})
    return sealed(model.SerializeToString())


def header_of(envs: Checked, meta: Meta, seen: Floats) -> Metadata:
    """Every probe's scale is still 1. `seen` are observations from training."""
    task, model, coding = envs.task, envs.task.model, meta.shape.coding
    low, high = np.array(coding.low), np.array(coding.high)
    if not coding.whole:
        margin = (_REACH - 1) * (high - low) / 2
        low, high = np.minimum(low - margin, seen.min(axis=0)), np.maximum(high + margin, seen.max(axis=0))
    entries = [Component(*limits, "", []) for limits in zip(low.tolist(), high.tolist(), strict=True)]
    features = [
        Worded(name, task.labels.get(name, ""), list(task.says.get(name) or _numbered(coding, number)))
        for number, name in enumerate(task.features)
    ]
    opening = None
    final: list[list[int]] = []
    if model is not None:
        features = [
            Worded(f.name, label(f), [phrase(f, v) for v in range(len(f.values))]) for f in model.hidden
        ]
        observed = [number for number, feature in enumerate(model.features) if feature.observed]
        parts: list[Variable | Feature] = [*model.sensors, *(model.features[number] for number in observed)]
        entries = [
            Component(*entry[:2], part.name, [*part.values])
            for entry, part in zip(entries, parts, strict=True)
        ]
        flat = flatten(model)
        final = np.unique(flat.codes[observed][:, plainly_final(flat)].T, axis=0).tolist() if observed else []
        if np.ptp(flat.observed[flat.start > 0]) == 0:
            opening = [-1] * len(model.sensors) + flat.codes[observed, flat.start.argmax()].tolist()
    probes = {stage.name: [stage.head, GIVEN][: 1 + stage.myopic] for stage in meta.stages[1:]}
    return Metadata(
        task.name,
        "" if model is None else model_hash(model),
        float(task.discount),
        [*envs.actions],
        {} if model is None else dict(model.doing),
        features,
        entries,
        coding.whole,
        opening,
        final,
        probes,
        dict.fromkeys(probes, 1.0),
        DEFAULT if DEFAULT in probes else meta.shape.probes[0],
        sum(Graph(meta).parts),
    )


def _numbered(coding: Coding, feature: int) -> list[str]:
    values = coding.values[feature]
    if all(len(value) == 1 and value[0].is_integer() for value in values):
        return [f"{value[0]:.0f}" for value in values]
    return ["about " + ", ".join(f"{number:.2g}" for number in value) for value in values]
