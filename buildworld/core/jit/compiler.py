"""How rules become machine code.

A *rule* is a short function that compiled code calls. A *kernel* is what Python calls: a loop written
once, closed over one world's rules.
"""

import gc
import logging
import multiprocessing
import re
import signal
import sys
import textwrap
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.core import config, event
from numba.core.errors import NumbaError
from numba.extending import intrinsic, overload

from ..arrays import Array
from ..errors import UserCodeError
from .cache import Key, cache_for
from .constants import OPTIONS, constants
from .linking import LinkOnlyCompiler
from .sources import PACKAGES

Function = TypeVar("Function", bound=Callable[..., Any])

INTERPRETED = bool(config.DISABLE_JIT)  # type: ignore[attr-defined]
"""Under `NUMBA_DISABLE_JIT=1`, rules and kernels run as the Python that they are."""
COMPILING = "BuildWorld is compiling for first use. This takes some seconds."
_CALLED_BY_KERNELS = {"pipeline_class": LinkOnlyCompiler, "no_cfunc_wrapper": True}


class _Mark:
    """Travels with a notebook's rule that is sent to a worker by value, and registers it there."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __reduce__(self) -> tuple[Any, ...]:
        return _marked, (self._function, OPTIONS[self._function])


def _marked(function: Callable[..., Any], options: dict[str, Any]) -> _Mark:
    return _Mark(register(function, options))


def register(function: Function, options: dict[str, Any]) -> Function:
    if isinstance(function, FunctionType) and function not in OPTIONS:
        OPTIONS[function] = options
        vars(function)["_mark"] = _Mark(function)

        @overload(function, jit_options=cast(Any, options | _CALLED_BY_KERNELS), strict=False)
        def implementation(*arguments: Any, **keywords: Any) -> Function:
            constants(function)  # noted, as every later caller gets this compilation
            return function

    return function


def register_apart(function: Any, options: dict[str, Any]) -> Any:
    """As `register`, with one compilation for all callers. The dispatcher that is returned holds it."""
    OPTIONS[function] = options
    # These are what a rule would otherwise take from its caller.
    fixed: dict[str, Any] = {"error_model": "numpy", "forceinline": True, "fastmath": False, "_nrt": True}
    fixed |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}  # Python calls `function` itself
    dispatcher = numba.njit(**fixed | options)(function)
    if not INTERPRETED:
        function._numba_type_ = numba.typeof(dispatcher)
    return dispatcher


def rule(function: Function) -> Function:
    """Let compiled code call `function`. A bad index in it raises, as it would in Python."""
    return register(function, {"boundscheck": True})


def unchecked_rule(function: Function) -> Function:
    """As `rule`, but faster: for code whose indices are known to be good."""
    return register(function, {"error_model": "numpy", "forceinline": True})


@unchecked_rule
def copy_into(target: Array, source: Array) -> None:
    """Numba's own array assignment takes seconds to compile."""
    for at in range(source.size):
        target.flat[at] = source.flat[at]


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


def _as_it_is(value: Any) -> Any:
    return value


borrowed = _as_it_is if INTERPRETED else cast(Callable[[Any], Any], intrinsic(_borrowed))


class _OnStart(event.Listener):
    def __init__(self, call: Callable[[Any], None]) -> None:
        self._call = call

    def on_start(self, event: Any) -> None:
        self._call(event)

    def on_end(self, event: Any) -> None:
        pass


def between_passes(call: Callable[[], None]) -> AbstractContextManager[Any]:
    """Within this, `call` runs many times a second for as long as the main thread compiles."""

    def in_main_thread(event: Any) -> None:
        if threading.current_thread() is threading.main_thread():
            call()

    return event.install_listener("numba:run_pass", _OnStart(in_main_thread))


@contextmanager
def _interruptible() -> Iterator[None]:
    """Ctrl-C waits for the start of the compiler's next pass.

    Raised at once, it may fall in a callback from LLVM or in a finaliser, where Python drops it.
    """
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[tuple[Any, ...]] = []

    def release() -> None:
        if held:
            arguments = held[0]
            held.clear()
            handler(*arguments)

    signal.signal(signal.SIGINT, lambda *arguments: held.append(arguments))
    try:
        with between_passes(release):
            yield
    finally:
        signal.signal(signal.SIGINT, handler)
        release()


@cache
def _announce() -> None:
    """Once in a process, and in no worker."""
    from tqdm import tqdm  # it is slow to import

    if multiprocessing.parent_process() is None:
        with tqdm.external_write_mode(sys.stderr, nolock=True):
            logging.getLogger(__name__).warning(COMPILING)


def _announced(dispatcher: Any) -> AbstractContextManager[Any]:
    """Speaks up if one of our kernels is not on the disk, which is when Numba sends this event for it."""
    is_ours = dispatcher.py_func.__globals__.get("__name__", "").partition(".")[0] in PACKAGES

    def on_compile(event: Any) -> None:
        if is_ours and event.data["dispatcher"] is dispatcher:
            _announce()

    return event.install_listener("numba:compile", _OnStart(on_compile))


@contextmanager
def _without_collection() -> Iterator[None]:
    """Searching the compiler's many objects for cycles takes a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _explained(dispatcher: Any) -> Callable[[Any], Any]:
    """Numba's complaint runs to hundreds of lines, one level for each rule. The innermost is the cause."""
    compile = dispatcher.compile

    def compile_or_explain(signature: Any) -> Any:
        try:
            with _interruptible(), _without_collection(), _announced(dispatcher):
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


def kernel(key: Key | str | None, *, nogil: bool = False) -> Callable[[Function], Function]:
    """Compile a function on its first call. With `nogil`, other threads run while it does.

    A kernel of BuildWorld or its baselines is kept on disk, under their source and `key`. The key must tell
    apart everything that the function closes over, and None keeps nothing. Other kernels are never kept.
    """

    def compile_lazily(function: Function) -> Function:
        if INTERPRETED:
            return function
        # Called from a rule, it would otherwise inherit `forceinline` and be compiled again at each call.
        dispatcher: Any = numba.njit(error_model="numpy", nogil=nogil, forceinline=False)(function)
        dispatcher.compile = _explained(dispatcher)
        dispatcher._cache = cache_for(function, key)
        return cast(Function, dispatcher)

    return compile_lazily
