"""A compiler pipeline for functions that only compiled code calls.

Numba optimises each function together with all that it calls, and makes machine code of it. Its caller takes
only the LLVM code, and does both again. For rules that are nested five deep, that is most of a compilation.
"""

from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_compiled: dict[tuple[Any, ...], Any] = {}


class _LinkOnlyLibrary(JITCodeLibrary):
    """Gives its code to its callers, and leaves optimising across functions and machine code to them."""

    is_checked = False
    """A rule that checks its indices is optimised first too, or stacking's skills would be 7% slower."""

    def _optimize_final_module(self: Any) -> None:
        if self.is_checked:
            JITCodeLibrary._optimize_final_module(self)
        self._shared_module = self._final_module
        for function in self._shared_module.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                function.linkage = "linkonce_odr"  # a caller may reach it by several routes
        # Numba still writes to the variable through which the code finds its Python objects.
        self._final_module = binding.parse_assembly(
            "\n".join(
                str(variable)
                for variable in self._shared_module.global_variables
                if variable.linkage == binding.Linkage.common
            )
        )


class LinkOnlyCompiler(Compiler):
    """For `pipeline_class`."""

    def compile_extra(self: Any, function: Any) -> Any:
        """Numba asks again for each set of options among the callers, though few of them reach the callee."""
        state = self.state
        key = function, state.args, state.flags.copy()
        if key not in _compiled:
            codegen, name = state.targetctx.codegen(), function.__qualname__
            state.library = _LinkOnlyLibrary(codegen, name)  # type: ignore[no-untyped-call]
            state.library.is_checked = bool(state.flags.boundscheck)
            _compiled[key] = super().compile_extra(function)  # type: ignore[no-untyped-call]
        return _compiled[key]._replace(metadata=None)  # as from the disk: its timings are not written twice
