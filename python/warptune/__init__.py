"""GPU kernels that tune themselves."""

import importlib
from types import ModuleType

from ._arguments import Hint, InPlace, Launch, Pointer, TensorMap, Workspace, cdiv
from ._core import Bundle, Table, set_default_on_miss, set_reproducible
from ._core import version as __version__
from ._errors import (
    ArgumentError,
    CompileError,
    DeviceError,
    Error,
    ExpressionError,
    FileError,
    LaunchError,
    OptionError,
    OutOfMemoryError,
    TuningError,
    TuningWarning,
)
from ._experts import Int4Weights, gemm_grouped, gemm_grouped_fp8, gemm_int4, moe, quantize_fp8, reorder_int4
from ._installation import device_info, prefix
from ._kernel import Kernel
from ._options import Config, Implementation, Reference, Search, Stage, TensorSpec, Tolerance
from ._ranges import RangeResult
from ._records import (
    Binary,
    BundleItem,
    DeviceInfo,
    KeyMisses,
    Measurement,
    Misses,
    Outcome,
    Parameter,
    Plan,
    Progress,
    Rejection,
    Resources,
    Result,
    Signature,
    TableEntry,
)
from ._serving import (
    add_rms_norm,
    attention_varlen,
    gated_activation,
    gemv,
    gemv_rotary_append,
    rotary_append,
    sample,
)
from ._shipped import (
    attention,
    cross_entropy,
    gemm,
    gemm_fp8,
    layer_norm,
    rms_norm,
    shipped_in_use,
    softmax,
    use_for_shipped,
)

__all__ = [
    "ArgumentError",
    "Binary",
    "Bundle",
    "BundleItem",
    "CompileError",
    "Config",
    "DeviceError",
    "DeviceInfo",
    "Error",
    "ExpressionError",
    "FileError",
    "Hint",
    "Implementation",
    "InPlace",
    "Int4Weights",
    "Kernel",
    "KeyMisses",
    "Launch",
    "LaunchError",
    "Measurement",
    "Misses",
    "OptionError",
    "OutOfMemoryError",
    "Outcome",
    "Parameter",
    "Plan",
    "Pointer",
    "Progress",
    "RangeResult",
    "Reference",
    "Rejection",
    "Resources",
    "Result",
    "Search",
    "Signature",
    "Stage",
    "Table",
    "TableEntry",
    "TensorMap",
    "TensorSpec",
    "Tolerance",
    "TuningError",
    "TuningWarning",
    "Workspace",
    "__version__",
    "add_rms_norm",
    "attention",
    "attention_varlen",
    "cdiv",
    "cross_entropy",
    "device_info",
    "gated_activation",
    "gemm",
    "gemm_fp8",
    "gemm_grouped",
    "gemm_grouped_fp8",
    "gemm_int4",
    "gemv",
    "gemv_rotary_append",
    "layer_norm",
    "moe",
    "prefix",
    "quantize_fp8",
    "reorder_int4",
    "rms_norm",
    "rotary_append",
    "sample",
    "set_default_on_miss",
    "set_reproducible",
    "shipped_in_use",
    "softmax",
    "use_for_shipped",
]


def __getattr__(name: str) -> ModuleType:
    """Triton is optional, so `warptune.triton` is imported when it is first used."""
    if name != "triton":
        raise AttributeError(f"module 'warptune' has no attribute '{name}'")
    return importlib.import_module(".triton", __name__)
