// BLOCKS stay on each multiprocessor and share out the keys. With 0, each tile gets a block of its own.

#if BLOCKS
#include "decode.cuh"
#else
#include "prefill.cuh"
#endif
