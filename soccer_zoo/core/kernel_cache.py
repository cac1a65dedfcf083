"""An on-disk cache of compiled functions that is never stale.

numba's own cache misses an edit to a callee in another file, never hits for a closure over a compiled
function, and can mix up signatures when processes compile at once. Here each signature has a file of
its own, written atomically and stamped with a digest of everything that the function can reach.
"""

import contextlib
import hashlib
import inspect
import pickle
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.serialize import dumps

from soccer_zoo.core.files import atomic_write


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


@cache
def source_digest(filename: str) -> str:
    """The file as it was when first asked for, so that a later edit cannot stamp older code."""
    try:
        return digest(Path(filename).read_bytes())
    except OSError:
        return ""


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _ingredients(function: FunctionType, seen: set[object]) -> Iterator[object]:
    """The source of `function`, and of every function and constant that compiling it takes in."""
    if function in seen:
        return
    seen.add(function)
    code = function.__code__
    yield function.__qualname__, source_digest(code.co_filename) or (code.co_code, code.co_consts)
    names = list(dict.fromkeys(_names(code)))
    values = [cell.cell_contents for cell in function.__closure__ or ()]
    values += [function.__globals__.get(name) for name in names]
    values += function.__defaults__ or ()
    for module in [value for value in values if isinstance(value, ModuleType) and value is not np]:
        values += [vars(module).get(name) for name in names]
    for value in values:
        if callee := getattr(value, "__wrapped__", None):
            if isinstance(callee, FunctionType):
                yield from _ingredients(callee, seen)
        elif isinstance(value, np.ndarray):
            yield value.tobytes()
        elif isinstance(value, int | float | str | tuple | np.generic | np.dtype):
            yield value
        elif inspect.isclass(value):
            yield getattr(value, "_fields", None), getattr(value, "__members__", None)


def _spelled_out(numba_type: Any) -> object:
    """A type's name leaves out a named tuple's fields, which the compiled code depends on."""
    if isinstance(numba_type, numba.types.BaseNamedTuple):
        owner = numba_type.instance_class.__module__
        return owner, str(numba_type), numba_type.fields, [_spelled_out(item) for item in numba_type]
    return str(numba_type)


@cache
def _announce_compilation() -> None:
    print("soccer-zoo: compiling kernels; later runs reuse them", file=sys.stderr, flush=True)


class KernelCache(NullCache):
    def __init__(self, function: FunctionType) -> None:
        self._function = function

    def _file(self, signature: Any, codegen: Any) -> tuple[CompileResultCacheImpl, Path]:
        """Raises RuntimeError where no folder is writable, or the function has no source file."""
        store = CompileResultCacheImpl(self._function)
        variant = digest(
            self._function.__module__,
            self._function.__qualname__,
            [_spelled_out(argument) for argument in signature],
            codegen.magic_tuple(),
            sys.version,
        )
        return store, Path(store.locator.get_cache_path()) / f"{self._function.__name__}-{variant}.nbc"

    def _stamp(self) -> bytes:
        compilers = [Path(__file__).with_name(name) for name in ("compiling.py", "compact_code.py")]
        options = *(source_digest(str(file)) for file in compilers), numba.config.BOUNDSCHECK
        return digest(numba.__version__, options, *_ingredients(self._function, set())).encode()

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        target_context.refresh()
        with contextlib.suppress(RuntimeError, OSError, EOFError, pickle.UnpicklingError):
            store, path = self._file(signature, target_context.codegen())
            stamp, _, payload = path.read_bytes().partition(b"\n")
            if stamp == self._stamp():
                return store.rebuild(target_context, pickle.loads(payload))
        _announce_compilation()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        # A cache that cannot be written costs only time.
        with contextlib.suppress(RuntimeError, OSError):
            store, path = self._file(signature, result.codegen)
            if store.check_cachable(result):
                with atomic_write(path) as file:
                    file.write(self._stamp() + b"\n" + dumps(store.reduce(result)))
