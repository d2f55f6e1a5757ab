"""A compiler pipeline for functions that only compiled code calls.

Numba optimises each function together with all that it calls, and makes machine code of it. Its caller takes
only the LLVM code, and does both again. For rules that are nested five deep, that is most of a compilation.
"""

from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnlyLibrary(JITCodeLibrary):
    """Gives its code to its callers, and leaves optimising across functions and machine code to them."""

    def _optimize_final_module(self: Any) -> None:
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
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
