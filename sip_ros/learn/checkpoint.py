"""A training run on disk: tensors and plain values, which load without running any code."""

from __future__ import annotations

import io
import os
from pathlib import Path

import torch

from sip_ros.atomic import replacing
from sip_ros.errors import InputError
from sip_ros.learn.environments.coding import Coding
from sip_ros.learn.modules.recurrent import RecurrentPolicy
from sip_ros.learn.settings import Saved

SUFFIX = ".checkpoint"
FORMAT = "sip_ros checkpoint 1"


def write(path: Path, contents: Saved) -> None:
    saved = io.BytesIO()  # torch would turn a full disk into an error that names neither file nor cause
    torch.save({"format": FORMAT, **contents}, saved)
    with replacing(path) as draft:
        draft.write_bytes(saved.getbuffer())


def read(path: Path) -> Saved:
    with path.open("rb") as file:
        try:
            contents = torch.load(file, map_location="cpu", weights_only=True)
        except Exception:  # damage shows as almost any error, from zipfile or pickle
            contents = None
    if not isinstance(contents, dict) or contents.get("format") != FORMAT:
        raise InputError(f"{path} is not a whole checkpoint of this release; train again, with --restart")
    return contents


def load_policy(path: str | os.PathLike[str]) -> RecurrentPolicy:
    """The policy that a run trained for itself."""
    contents = read(Path(path))
    if "policy" not in contents["phases"]:
        raise InputError(f"{path} holds no policy, since that run was given one; give the same one again")
    policy = RecurrentPolicy(
        Coding(**contents["coding"]), contents["shape"]["actions"], contents["shape"]["width"]
    )
    policy.load_state_dict(contents["phases"]["policy"]["weights"])
    return policy
