"""How rules become machine code.

A *rule* is a short function that compiled code calls. A *kernel* is what Python calls: a loop written
once, closed over one world's rules.
"""

import re
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.errors import NumbaError
from numba.extending import intrinsic, register_jitable

from .caching import cache_for
from .errors import UserCodeError

Function = TypeVar("Function", bound=Callable[..., Any])

_registered: set[Callable[..., Any]] = set()


def _register(function: Function, **options: Any) -> Function:
    if function not in _registered and not isinstance(function, numba.core.dispatcher.Dispatcher):
        _registered.add(function)
        register_jitable(**options)(function)
    return function


def rule(function: Function) -> Function:
    """Let compiled code call `function`. A bad index in it raises, as it would in Python."""
    return _register(function, boundscheck=True)


def unchecked_rule(function: Function) -> Function:
    """As `rule`, but faster: for code whose indices are known to be good."""
    return _register(function, error_model="numpy", forceinline=True)


def _borrowed(typing_context: Any, value: Any) -> Any:
    """In compiled code, an array or a tuple of arrays with its references no longer counted.

    Counting them at each call of a rule costs ten times what a move does. Borrow only a function's
    arguments, which its caller keeps alive, and never return what was borrowed.
    """

    def ownerless(context: Any, builder: Any, kind: Any, held: Any) -> Any:
        if isinstance(kind, numba.types.Array):
            array = context.make_array(kind)(context, builder, held)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        if isinstance(kind, numba.types.BaseTuple):
            for at, member in enumerate(cast(Any, kind)):
                item = ownerless(context, builder, member, builder.extract_value(held, at))
                held = builder.insert_value(held, item, at)
        return held

    return value(value), lambda context, builder, _, arguments: ownerless(context, builder, value, *arguments)


borrowed = cast(Callable[[Any], Any], intrinsic(_borrowed))


def _explained(compile: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Numba's complaint runs to hundreds of lines, one level for each rule. The innermost is the cause."""

    def compile_or_explain(signature: Any) -> Any:
        try:
            return compile(signature)
        except NumbaError as error:
            text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
            first_place = re.search(r'(?s).*?File "(?!unknown).*?\^', text)
            cause = re.split(
                r"Failed in nopython mode pipeline.*\n", first_place[0] if first_place else text
            )[-1]
            lines = "\n".join(line for line in textwrap.dedent(cause).splitlines() if line.strip())
            raise UserCodeError(
                "Numba cannot compile a rule. Rules may use numbers, NumPy arrays, and functions that are "
                f"marked @buildworld.rule.\n{lines}"
            ) from error

    return compile_or_explain


def kernel(key: str | None, *, nogil: bool = False) -> Callable[[Function], Function]:
    """Compile a function on its first call, and keep the result on disk.

    `key` must tell apart everything that the function closes over, and None keeps nothing. Numba
    notices edits to the function's own file only, so the cache's name also covers the compiled code of
    this package and of the function's. With `nogil`, other threads run while it does.
    """

    def compile_lazily(function: Function) -> Function:
        dispatcher: Any = numba.njit(error_model="numpy", nogil=nogil)(function)
        dispatcher.compile = _explained(dispatcher.compile)
        if key is not None:
            dispatcher._cache = cache_for(function, key)
        return cast(Function, dispatcher)

    return compile_lazily
