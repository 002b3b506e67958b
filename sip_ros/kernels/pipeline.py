"""Numba's compiler, less the work that our kernels do not need. docs/development.md gives what each part gains."""

import inspect
import operator
from collections.abc import Hashable, Mapping, Sequence
from functools import cache, partial

from llvmlite import binding
from numba import types
from numba.core import codegen, compiler, typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager, _pass_registry, register_pass
from numba.core.typing import Context, Signature

from sip_ros.kernels.lowering import Lowering

_IS_OLDER = not hasattr(codegen.CPUCodegen, "_pass_builder")  # before 0.62, LLVM's passes are Numba's choice
_OPERATORS = {*filter(callable, vars(operator).values()), bool, len, range}
_find_call_type = types.Function.get_call_type
_BUILT_IN = ("numba.cpython.builtins", "numba.np.arrayobj")
_FOR_NEW_ARRAYS = (untyped_passes.InlineClosureLikes, typed_passes.NopythonRewrites)  # comprehensions; a + b


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A kernel that Python calls, with all that it calls in turn."""

    def _optimize_functions(self, module: binding.ModuleRef) -> None:
        """Only tidy up, since the whole is optimised after linking."""
        if _IS_OLDER:
            super()._optimize_functions(module)
            return
        module.data_layout = self._codegen._data_layout
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        """A private function is passed only those arrays of a record that it reads.

        Numba's first round of passes is left out: after it, LLVM cannot tell that an index is never negative.
        """
        for function in self._final_module.functions:
            is_entry = function.name.startswith("_ZN7cpython")
            if function.name.startswith("_ZN") and not is_entry and not function.is_declaration:
                function.linkage = "private"  # with a symbol, it would be linked to later code of that name
        if _IS_OLDER:
            self._codegen._module_pass_manager().run(self._final_module)
            return
        options = binding.create_pipeline_tuning_options(speed_level=2)
        options.loop_unrolling = options.loop_interleaving = False  # our loops are short
        options.loop_vectorization = True
        builder = binding.create_pass_builder(self._codegen._tm, options)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _InnerLibrary(_Library):
    """A kernel that only kernels call. It is optimised and made into machine code only as a part of them."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@register_pass(mutates_CFG=True, analysis_only=False)
class _LoweringPass(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "sip_ros_lowering"
    lowering_class = Lowering

    def run_pass(self, state: compiler.StateDict) -> bool:
        return _lower(self, state)


def _lower(step: typed_passes.NativeLowering, state: compiler.StateDict) -> bool:
    is_inner = state.flags.no_compile = state.flags.no_cpython_wrapper
    library = _InnerLibrary if is_inner else _Library
    state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
    state.library.enable_object_caching()
    state.flags.no_cfunc_wrapper = True
    typed_passes.NativeLowering.run_pass(step, state)
    if is_inner:  # Numba finds a callee by its way in from Python, which must be some built-in of its own
        state.cr = state.cr._replace(cfunc=object().__sizeof__)
        state.targetctx.insert_user_function(state.cr.cfunc, state.cr.fndesc, [state.library])
    return True


def _lower_for_kernel(step: typed_passes.NativeLowering, state: compiler.StateDict) -> bool:
    """`max`, `np.empty` and the like are functions that Numba compiles. They too can wait for their caller."""
    if state.func_id.modname in _BUILT_IN and state.flags.no_cpython_wrapper and state.library is None:
        return _lower(step, state)
    return bool(typed_passes.NativeLowering.run_pass(step, state))


def _call_type(
    function: types.Function, context: Context, given: Sequence[types.Type], named: Mapping[str, types.Type]
) -> Signature:
    """Numba would try all the meanings of an operator again at each use."""
    if named or not isinstance(function.typing_key, Hashable) or function.typing_key not in _OPERATORS:
        return _find_call_type(function, context, given, named)
    return _operator_type(function, context, tuple(given))


@cache
def _operator_type(function: types.Function, context: Context, given: Sequence[types.Type]) -> Signature:
    return _find_call_type(function, context, given, {})


class Pipeline(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> list[PassManager]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        has_closure = any(map(inspect.iscode, self.state.func_id.code.co_consts))
        needless = () if self.state.flags.nrt or has_closure else _FOR_NEW_ARRAYS
        manager.passes = [
            (_LoweringPass if step is typed_passes.NativeLowering else step, text)
            for step, text in manager.passes
            if step not in needless
        ]
        manager.finalize()
        return [manager]

    def compile_extra(self, function: object) -> object:
        step = _pass_registry.get(typed_passes.NativeLowering).pass_inst
        before = step.run_pass, types.Function.get_call_type
        step.run_pass, types.Function.get_call_type = partial(_lower_for_kernel, step), _call_type
        try:
            return super().compile_extra(function)
        finally:
            step.run_pass, types.Function.get_call_type = before
