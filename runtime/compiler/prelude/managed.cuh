// The source's host code never runs, so nothing needs to be shared with it. A managed variable would also
// have no constant address, by which NVRTC and nvcc are asked for its symbol.
#undef __managed__
#define __managed__ __device__
