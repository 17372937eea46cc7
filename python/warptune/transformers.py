"""Makes a model of Hugging Face's transformers use our attention."""

from typing import Any

from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import sdpa_mask

from ._errors import ArgumentError
from ._serving import attention_varlen

__all__ = ["use_attention"]

_NAME = "warptune"


def _attention(
    module: Any,
    query: Any,
    key: Any,
    value: Any,
    attention_mask: Any,
    dropout: float = 0.0,
    scaling: float | None = None,
    is_causal: bool | None = None,
    softcap: float | None = None,
    s_aux: Any = None,
    **_: Any,
) -> tuple[Any, None]:
    """Takes sequences x heads x length x head size, and gives the heads after the length."""
    if dropout:
        raise ArgumentError("warptune's attention has no dropout; call the model's eval()")
    batch, heads, length, size = query.shape
    is_causal = getattr(module, "is_causal", True) if is_causal is None else is_causal
    causal = attention_mask is None and is_causal and length > 1
    if causal:
        # With no mask, the first query is the first key, and the rest of a static cache is empty.
        key, value = key[:, :, :length], value[:, :, :length]
    out = attention_varlen(
        query.transpose(1, 2).reshape(batch * length, heads, size),
        key.transpose(1, 2),
        value.transpose(1, 2),
        causal=causal,
        scale=scaling,
        cap=softcap or 0.0,
        bias=attention_mask,
        sinks=None if s_aux is None else s_aux.float(),
    )
    return out.unflatten(0, (batch, length)), None


def use_attention(model: Any) -> Any:
    """For inference in bf16 or fp16. Returns the model."""
    AttentionInterface.register(_NAME, _attention)
    AttentionMaskInterface.register(_NAME, sdpa_mask)
    model.set_attn_implementation(_NAME)
    if model.config._attn_implementation != _NAME:
        raise ArgumentError(f"a {type(model).__name__} does not let its attention be replaced")
    return model
