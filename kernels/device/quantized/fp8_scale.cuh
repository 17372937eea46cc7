#pragma once

/// Takes the largest size to that of e4m3. It is never so small that its inverse would overflow.
__device__ inline float scale_for(float largest) { return fmaxf(largest / 448, 0x1p-100F); }
