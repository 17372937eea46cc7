// The kernels with which the tuner watches and holds a GPU. They are compiled and cached like any other.

using u64 = unsigned long long;

__device__ u64 nanoseconds() {
  u64 time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

/// Watches the clocks for a while. Reports the cycles, the nanoseconds, and the longest time that it did not
/// run.
__global__ void probe(u64 duration_ns, u64* readings) {
  const u64 start = nanoseconds();
  const long long first_cycle = clock64();
  u64 now = start;
  u64 longest_gap = 0;
  while (now - start < duration_ns) {
    const u64 before = now;
    now = nanoseconds();
    longest_gap = max(longest_gap, now - before);
  }
  readings[0] = clock64() - first_cycle;
  readings[1] = now - start;
  readings[2] = longest_gap;
}

/// Launched with as many threads as the GPU holds. If its blocks do not all get to run at once, other work
/// has some of the GPU, and the first to tire of waiting says so.
__global__ void __maxnreg__(32) roll_call(u64 patience_ns, unsigned* arrived, volatile u64* crowded) {
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1);
    const u64 start = nanoseconds();
    while (*static_cast<volatile unsigned*>(arrived) < gridDim.x) {
      if (nanoseconds() - start < patience_ns) continue;
      atomicAdd(arrived, gridDim.x);
      *crowded = 1;
    }
  }
  __syncthreads();
}

/// Holds its stream until the host sets flags[0] to `ticket`. If that takes too long, it gives up and says so
/// in flags[1]: the host may be waiting for the device, and then neither would ever go on.
__global__ void gate(volatile unsigned* flags, unsigned ticket, u64 patience_ns) {
  const u64 start = nanoseconds();
  while (flags[0] != ticket) {
    if (nanoseconds() - start < patience_ns) continue;
    flags[1] = ticket;
    return;
  }
}
