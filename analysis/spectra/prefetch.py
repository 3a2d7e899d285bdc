"""Asking the processor for memory ahead of its use, from numba."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

CACHE_LINE_BYTES = 64


@intrinsic
def prefetch(typing_context: Any, address: Any) -> tuple[Any, Callable[..., None]]:
    """Only a hint: an address that is not mapped is ignored."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word, pointer = ir.IntType(32), cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_near, as_data = word(0), word(3), word(1)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), for_reading, keep_near, as_data])

    return types.void(types.int64), generate
