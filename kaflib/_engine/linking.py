"""Makes a Python function callable from compiled code, at half of Numba's usual cost.

``register_jitable`` optimises each helper and turns it into machine code, and then does so again
inside every caller. It also starts afresh for callers with other options. Here a helper is
translated once for each set of types, and only the entry point that it ends up in is optimised.
This uses Numba's internals, which is why ``pyproject.toml`` bounds Numba's version.
"""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from llvmlite import binding as llvm
from numba import typeof, types, version_info
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags, compile_extra
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

F = TypeVar("F", bound=Callable[..., Any])


class Borrowed(types.NamedTuple):
    """A named tuple whose arrays belong to Python, so that no rule counts references to them."""


@register_model(Borrowed)
class _Uncounted(models.TupleModel):
    def contains_nrt_meminfo(self) -> bool:
        return False

    def traverse(self, builder: Any) -> list[Any]:
        return []


class _Lean(JITCodeLibrary):
    """Code that is optimised in one go."""

    def _optimize_final_module(self) -> None:
        if version_info.short < (0, 62):  # which drives LLVM through an older interface
            return super()._optimize_final_module()
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _Unbuilt(JITCodeLibrary):
    """Code that is only ever linked into other code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class Pipeline(Compiler):
    """Numba's compiler, less its slow passes for closures and, outside rules, array expressions."""

    def define_pipelines(self) -> Any:
        state, (manager,) = self.state, super().define_pipelines()
        kind = _Unbuilt if state.flags.no_compile else _Lean
        state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        idle = ["inline_closure_likes"] + ([] if state.flags.nrt else ["nopython_rewrites"])
        manager.passes = [step for step in manager.passes if step[0].name() not in idle]
        return [manager]


class _Flags(Flags):
    """Numba compares options at every operation that it types; this does so quickly."""

    def __eq__(self, other: object) -> bool:
        return self._values == getattr(other, "_values", None)

    def __hash__(self) -> int:
        return len(self._values)


def register(function: F, **options: Any) -> F:
    """Let compiled code call `function`. Python still can."""
    signature = inspect.signature(function)

    @cache
    def translate(arguments: tuple[Any, ...]) -> Any:
        typing, target = cpu_target.typing_context, cpu_target.target_context
        flags = cpu_target.options.parse_as_flags(_Flags(), options | {"nopython": True})
        flags.no_compile = flags.no_cpython_wrapper = True
        return compile_extra(typing, target, function, arguments, None, flags, {}, None, Pipeline)

    class Template(AbstractTemplate):
        key = function

        def generic(self, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
            bound = signature.bind(*given, **named).arguments
            arguments = tuple(
                types.unliteral(bound[name]) if name in bound else typeof(parameter.default)
                for name, parameter in signature.parameters.items()
            )
            return translate(arguments).signature.replace(pysig=signature)

    infer_global(function, types.Function(Template))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, called: Any, values: Any) -> Any:
        result = translate(called.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, called, values)

    return function
