"""Numba's compiler, without the work that kernels have no use for.

Numba optimises every function three times and makes machine code of it, even one that is only ever inlined. Here a
helper stays unoptimised LLVM code, and a kernel is optimised once, with its helpers in it. This rests on Numba's
private parts, so the stock compiler takes over on any failure.
"""

import copy
import functools
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import LoweringPass, register_pass
from numba.core.errors import TypingError
from numba.core.typed_passes import NativeLowering


class _KernelLibrary(JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        # Otherwise vectors are spilled across cache lines, and on some threads' stacks across pages, which is slow.
        for function in module.functions:
            if not function.is_declaration:
                function.attributes.alignstack = 32
                function.attributes.add("nounwind")  # llvmlite leaves the alignment out unless there is a flag too
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _HelperLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@register_pass(mutates_CFG=False, analysis_only=False)
class _OfferToCallers(LoweringPass):
    """Callers find a function by its entry point. A helper has none, so a unique built-in method stands in."""

    _name = "fastintrinsic_offer_to_callers"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        state["cr"] = lowered = state["cr"]._replace(cfunc=object().__dir__)
        state.targetctx.insert_user_function(lowered.cfunc, lowered.fndesc, [state.library])
        return True


@functools.cache
def _remembering(context: Any) -> Any:
    """A typing context that types each call once. Numba tries all of an operator's overloads at each use of it."""
    signatures: dict[Any, Any] = {}

    def resolve(function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or not all(isinstance(argument, types.Type) for argument in arguments):
            return context.resolve_function_type(function, arguments, keywords)
        if (key := (function, *arguments)) not in signatures:
            signatures[key] = context.resolve_function_type(function, arguments, keywords)
        return signatures[key]

    twin = copy.copy(context)
    twin.resolve_function_type = resolve
    return twin


class KernelCompiler(Compiler):
    library: type = _KernelLibrary

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._arguments = arguments

    def compile_extra(self, function: Any) -> Any:
        try:
            return super().compile_extra(function)
        except TypingError:
            raise
        except Exception:  # Numba's private parts have changed
            return Compiler(*self._arguments).compile_extra(function)

    def define_pipelines(self) -> Any:
        state, size_of = self.state, self.state.targetctx.get_abi_sizeof
        state.typingctx = _remembering(state.typingctx)
        # Numba has LLVM parse a module to find the size of each variable.
        state.targetctx = state.targetctx.subtarget(get_abi_sizeof=functools.cache(size_of))
        state.library = self.library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()


class HelperCompiler(KernelCompiler):
    library = _HelperLibrary

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.add_pass_after(_OfferToCallers, NativeLowering)
        pipeline.finalize()
        self.state.flags = self.state.flags.copy()
        self.state.flags.no_compile = True
        return [pipeline]
