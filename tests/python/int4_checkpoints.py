"""Random 4-bit weights, as checkpoints hold them."""

import torch

E2M1 = [0, 0.5, 1, 1.5, 2, 3, 4, 6]


def packed(nibbles, order=(0, 1, 2, 3, 4, 5, 6, 7)):
    """Along the last axis."""
    return (nibbles.unflatten(-1, (-1, 8))[..., list(order)] << (4 * torch.arange(8))).sum(-1).int()


def int4_checkpoint(layout, groups, n, k, scale_depth, has_zeros, largest_scale=1):
    """What reorder_int4 takes, and the weights that it stands for."""
    nibbles, zeros = torch.randint(16, [*groups, k, n]), torch.randint(16, [*groups, k // scale_depth, n])
    if layout == "mxfp4":
        powers = (zeros + 115).mT.contiguous().to(torch.uint8)
        values = torch.tensor(E2M1 + [-each for each in E2M1])[nibbles.mT]
        given = (nibbles[..., ::2, :] + 16 * nibbles[..., 1::2, :]).mT.contiguous().to(torch.uint8), powers
        return given, values * (2.0 ** (powers - 127.0)).repeat_interleave(32, -1)
    scales = (largest_scale * torch.rand(zeros.shape)).bfloat16().half()
    spread = [each.repeat_interleave(scale_depth, -2) for each in (zeros, scales)]
    weights = ((nibbles - (spread[0] if has_zeros else 8)) * spread[1].double()).mT
    if layout == "awq":
        return (
            packed(nibbles, [0, 2, 4, 6, 1, 3, 5, 7]),
            scales,
            packed(zeros, [0, 2, 4, 6, 1, 3, 5, 7]),
        ), weights
    stored = packed((zeros - int(layout == "gptq")) % 16) if has_zeros else None
    return (packed(nibbles.mT).mT.contiguous(), scales, stored), weights
