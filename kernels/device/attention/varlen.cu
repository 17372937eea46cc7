// BLOCKS stay on each multiprocessor and share out the keys. With 0, each tile is taken through all of its
// own.
#ifndef STREAM_MB
#define STREAM_MB 256
#endif
#ifndef AHEAD
#define AHEAD 1
#endif
#ifndef PREG
#define PREG 40
#endif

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
