"""Explanations of POMDP planners by the value of information.

Names load on first use, so that a publisher which imports only `sip_ros.msg` pays for nothing else.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sip_ros.advise.compare.comparison import compare as compare
    from sip_ros.advise.compare.encounters import read_encounters as read_encounters
    from sip_ros.advise.fit.fitting import fit as fit
    from sip_ros.errors import InputError as InputError
    from sip_ros.explain.plans.explain import explain_modes as explain_modes
    from sip_ros.explain.plans.explain import explain_planner as explain_planner
    from sip_ros.explain.plans.explain import explain_scenarios as explain_scenarios
    from sip_ros.explain.result import Explanation as Explanation
    from sip_ros.explain.tables import Tables as Tables
    from sip_ros.explain.tables import load_tables as load_tables
    from sip_ros.explain.why.plan import Plan as Plan
    from sip_ros.learn.network import load_network as load_network
    from sip_ros.model.factored import Model as Model
    from sip_ros.model.functions import model_from_functions as model_from_functions
    from sip_ros.model.load import load_model as load_model
    from sip_ros.model.matrices import model_from_arrays as model_from_arrays
    from sip_ros.model.policy import read_policy as read_policy
    from sip_ros.model.policy import write_policy as write_policy
    from sip_ros.model.pomdp_py_import import model_from_pomdp_py as model_from_pomdp_py
    from sip_ros.model.pomdpx_export import write_pomdpx as write_pomdpx
    from sip_ros.offline.data_frame import replay_table as replay_table
    from sip_ros.precompute.build import build as build

_HOMES = {
    "Explanation": "explain.result",
    "InputError": "errors",
    "Model": "model.factored",
    "Plan": "explain.why.plan",
    "Tables": "explain.tables",
    "build": "precompute.build",
    "compare": "advise.compare.comparison",
    "explain_modes": "explain.plans.explain",
    "explain_planner": "explain.plans.explain",
    "explain_scenarios": "explain.plans.explain",
    "fit": "advise.fit.fitting",
    "load_model": "model.load",
    "load_network": "learn.network",
    "load_tables": "explain.tables",
    "model_from_arrays": "model.matrices",
    "model_from_functions": "model.functions",
    "model_from_pomdp_py": "model.pomdp_py_import",
    "read_encounters": "advise.compare.encounters",
    "read_policy": "model.policy",
    "replay_table": "offline.data_frame",
    "write_policy": "model.policy",
    "write_pomdpx": "model.pomdpx_export",
}
__all__ = sorted(_HOMES)
__version__ = "0.4.1"


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'sip_ros' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"sip_ros.{_HOMES[name]}"), name)
    return globals()[name]
