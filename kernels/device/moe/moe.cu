// A layer of experts. With BM = 1, so few tokens share an expert that each pick is taken on its own.

#if BM == 1
#include "by_pick.cuh"
#else
#include "by_expert.cuh"
#include "sorting.cuh"
#endif
