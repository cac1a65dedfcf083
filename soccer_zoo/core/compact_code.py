"""A numba pipeline that asks LLVM for compact machine code.

numba optimises a function again inside each of its callers. Left alone, LLVM unrolls the same loops at
every level, and a solver that is five calls deep takes minutes to compile in place of seconds.
"""

from typing import Any

from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


class _CompactLower(Lower):
    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        self.function.attributes.add("optsize")


@register_pass(mutates_CFG=True, analysis_only=False)
class _CompactLowering(NativeLowering):
    _name = "compact_lowering"
    lowering_class = _CompactLower


class CompactCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_CompactLowering if step is NativeLowering else step, title) for step, title in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
