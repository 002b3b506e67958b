"""From the names on a command line to an environment and a policy."""

from __future__ import annotations

import importlib
import re
import sys
from collections.abc import Callable
from functools import cache, partial
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from sip_ros.errors import InputError
from sip_ros.learn import checkpoint
from sip_ros.learn.environments.coding import require_players
from sip_ros.learn.environments.contract import Maker, blaming
from sip_ros.learn.environments.occlusion import TASK, Occlusion
from sip_ros.learn.model_env import ModelEnvs
from sip_ros.learn.modules.given import MAX_SIZE, GivenPolicy
from sip_ros.learn.modules.model_policy import ModelPolicy
from sip_ros.model.factored import Model
from sip_ros.model.load import load_model
from sip_ros.precompute.build import build
from sip_ros.precompute.schedule import Progress

LEARN = "learn"
_FUNCTION = re.compile(r"(.+):([^\W\d]\w*)")


def environment(source: str, features: Path | None, discount: float | None) -> tuple[Maker, Model | None]:
    """`occlusion`, a `module:function` or `file.py:function`, or a model."""
    if source == TASK.name or _FUNCTION.fullmatch(source):
        if features is not None or discount is not None:
            raise InputError("--features and --discount are for models; a simulator states both in its Task")
        return Occlusion if source == TASK.name else _function(source), None
    model = load_model(source, features=features, discount=discount)
    require_players(model.name, [len(feature.values) for feature in model.hidden])
    return partial(ModelEnvs, model), model


def policy_named(name: str | None, model: Model | None, progress: Progress) -> GivenPolicy | None:
    """None means that one is to be learned. A model's default is its own solution."""
    if name is None and model is not None:
        if model.states > MAX_SIZE:
            raise InputError(
                f"{model.name} has {model.states:,} states, and its solution can be the given policy only up "
                f"to {MAX_SIZE:,}; give --policy {LEARN}"
            )
        return ModelPolicy(build(model, ["ks:1"], progress=progress))
    if name is None or name == LEARN:
        return None
    if name.endswith(checkpoint.SUFFIX):
        return checkpoint.load_policy(name)
    if not _FUNCTION.fullmatch(name):
        raise InputError(
            f"{name!r} names no policy; give {LEARN}, an earlier run's {checkpoint.SUFFIX} file, or file.py:function"
        )
    make = _function(name)
    with blaming(name):
        policy: GivenPolicy | None = make()
    if policy is None:
        raise InputError(f"{name} returned nothing; return the policy")
    return policy


def _function(name: str) -> Callable[[], Any]:
    home, _, function = name.rpartition(":")
    is_file = home.endswith(".py")
    if is_file and not Path(home).is_file():
        raise InputError(f"{home}: no such file")
    # As when Python runs a script or a module, the user's own imports are found beside it.
    sys.path.append(str(Path(home).resolve().parent if is_file else Path.cwd()))
    with blaming(f"loading {home}"):
        names = vars(_script(Path(home).resolve()) if is_file else importlib.import_module(home))
    found = names.get(function)
    if not callable(found):
        raise InputError(f"{home} has no function {function!r}; name one that takes no argument")
    return found  # type: ignore[no-any-return]


@cache
def _script(path: Path) -> ModuleType:
    module = sys.modules[f"<{path}>"] = ModuleType(f"<{path}>")
    module.__file__ = str(path)
    SourceFileLoader(module.__name__, str(path)).exec_module(module)
    return module
