// BLOCKS stay on each multiprocessor and share out the keys. With 0, each tile is taken through all of its
// own.

#if TMA
#include "hopper_varlen.cuh"
#elif BLOCKS
#include "decode.cuh"
#else
#include "prefill.cuh"
#endif

#if BLOCKS
#include "merge.cuh"
#endif
