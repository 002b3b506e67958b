"""From the names on a command line to an environment and a policy."""

from __future__ import annotations

from functools import partial
from itertools import chain, repeat, starmap
from pathlib import Path

from sip_ros.errors import InputError
from sip_ros.learn import checkpoint
from sip_ros.learn.environments.coding import require_players
from sip_ros.learn.environments.contract import Maker
from sip_ros.learn.environments.occlusion import TASK, Occlusion
from sip_ros.learn.model_env import ModelEnvs
from sip_ros.learn.modules.given import MAX_SIZE, GivenPolicy
from sip_ros.learn.modules.model_policy import ModelPolicy
from sip_ros.model.factored import Model
from sip_ros.model.load import NotAModelError, load_model
from sip_ros.precompute.build import build
from sip_ros.precompute.schedule import Progress
from sip_ros.user_code import blaming, named_function, names_function

LEARN = "learn"


def environment(source: str, features: Path | None, discount: float | None) -> tuple[Maker, Model | None]:
    """`occlusion`, a model, or the `module:function` or `file.py:function` that makes a simulator."""
    make: Maker = Occlusion
    if source != TASK.name:
        try:
            model = load_model(source, features=features, discount=discount)
        except NotAModelError as other:  # a simulator may be slow to start, so this one is the first copy
            make = partial(next, chain([other.made], starmap(named_function(source), repeat(()))))
        else:
            require_players(model.name, [len(feature.values) for feature in model.hidden])
            return partial(ModelEnvs, model), model
    if features is not None or discount is not None:
        raise InputError("--features and --discount are for models; a simulator states both in its Task")
    return make, None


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
    if not names_function(name):
        raise InputError(
            f"{name!r} names no policy; give {LEARN}, an earlier run's {checkpoint.SUFFIX} file, or file.py:function"
        )
    make = named_function(name)
    with blaming(name):
        policy: GivenPolicy | None = make()
    if policy is None:
        raise InputError(f"{name} returned nothing; return the policy")
    return policy
