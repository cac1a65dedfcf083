"""Decorators that compile a function with numba and cache it safely."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numba
from numba.core import cgutils
from numba.core.event import install_timer
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from soccer_zoo.core.compact_code import CompactCompiler
from soccer_zoo.core.kernel_cache import KernelCache, digest, source_digest

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Any, **options: Any) -> Any:
    source_digest(function.__code__.co_filename)
    if function.__closure__:
        # Closures of one function share its name, which must be unique among linked machine code.
        contents = [cell.cell_contents for cell in function.__closure__]
        names = [(item.__module__, item.__qualname__) if callable(item) else item for item in contents]
        function.__qualname__ += "_" + digest(names)
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def compiled(function: Function) -> Function:
    """Compile a function that may allocate and return arrays."""
    return _compile(function, _nrt=True)


def kernel(function: Function) -> Function:
    """Compile a hot function without reference counting, which makes calls and slices free.

    It can neither allocate nor return arrays, nor assign one slice to another: take outputs as
    arguments, and use `local_array` for scratch space.
    """
    return _compile(function, _nrt=False)


def compact(function: Function) -> Function:
    """A `kernel` above several levels of loops. It compiles far sooner, by not unrolling them again."""
    return _compile(function, _nrt=False, pipeline_class=CompactCompiler)


def inlined(function: Function) -> Function:
    """A small `kernel` that is always merged into its callers."""
    return _compile(function, _nrt=False, forceinline=True)


@contextmanager
def compiling_seconds() -> Iterator[list[float]]:
    """A list whose sum, after the block, is the time spent in it on compiling or loading kernels."""
    seconds: list[float] = []
    with install_timer("numba:compiler_lock", seconds.append):
        yield seconds


def entry_point(function: Any, *arguments: Any) -> Callable[..., Any]:
    """The machine code for exactly these arguments' types, callable without type dispatch."""
    return function.compile(tuple(numba.typeof(argument) for argument in arguments))


@intrinsic(prefer_literal=True)
def local_array(typing_context: Any, size: Any, dtype: Any) -> Any:
    """In compiled code: an uninitialised array of constant `size` that lives until its function returns."""
    if not isinstance(size, numba.types.IntegerLiteral):
        return None
    array_type = numba.types.Array(dtype.instance_type, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        item = context.get_data_type(array_type.dtype)
        item_size = context.get_constant(numba.intp, context.get_abi_sizeof(item))
        array = context.make_array(array_type)(context, builder)
        populate_array(
            array,
            data=cgutils.alloca_once(builder, item, size=size.literal_value),
            shape=[context.get_constant(numba.intp, size.literal_value)],
            strides=[item_size],
            itemsize=item_size,
            meminfo=None,
        )
        return array._getvalue()

    return array_type(size, dtype), generate
