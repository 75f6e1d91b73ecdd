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

from numba import typeof, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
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


class _Unbuilt(JITCodeLibrary):
    """Code that is only ever linked into other code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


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
        library = _Unbuilt(target.codegen(), function.__qualname__)
        return compile_extra(typing, target, function, arguments, None, flags, {}, library)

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
