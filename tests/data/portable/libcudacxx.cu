// libcu++.

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/semaphore>
#include <cuda/std/bit>

#include "rows.cuh"

template <class T>
using InBlock = cuda::atomic_ref<T, cuda::thread_scope_block>;

__global__ void rows(const int* in, int* out) {
  Rows rows(in, out);
  const unsigned own = rows.own();
  rows.put_one(cuda::std::rotl(own, 27));
  rows.put_one(cuda::std::bit_ceil(own) + cuda::std::popcount(own));

  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ cuda::atomic<float, cuda::thread_scope_device> sum;
  __shared__ alignas(8) char latch_memory[sizeof(cuda::latch<cuda::thread_scope_block>)];
  __shared__ alignas(8) char lock_memory[sizeof(cuda::binary_semaphore<cuda::thread_scope_block>)];
  auto* latch = reinterpret_cast<cuda::latch<cuda::thread_scope_block>*>(latch_memory);
  auto* lock = reinterpret_cast<cuda::binary_semaphore<cuda::thread_scope_block>*>(lock_memory);
  __shared__ long long largest;
  __shared__ unsigned guarded;
  __shared__ int flag;
  __shared__ unsigned passed[threads];
  if (threadIdx.x == 0) {
    init(&barrier, threads);
    new (latch) cuda::latch<cuda::thread_scope_block>(threads);
    new (lock) cuda::binary_semaphore<cuda::thread_scope_block>(1);
    sum.store(0);
    largest = guarded = flag = 0;
  }
  __syncthreads();

  sum.fetch_add(own, cuda::memory_order_relaxed);
  InBlock<long long>(largest).fetch_max(own);
  barrier.arrive_and_wait();
  rows.put_one(sum.load(cuda::memory_order_acquire));
  rows.put_one(InBlock<long long>(largest).load());

  lock->acquire();
  guarded += own;
  lock->release();
  latch->arrive_and_wait();
  rows.put_one(guarded);

  if (threadIdx.x == threads - 1) {
    InBlock<int>(flag).store(static_cast<int>(own) + 1, cuda::memory_order_release);
    InBlock<int>(flag).notify_all();
  }
  InBlock<int>(flag).wait(0);
  rows.put_one(flag - 1);

  cuda::memcpy_async(&passed[threadIdx.x], &in[Rows::first()], sizeof(int), barrier);
  barrier.wait(barrier.arrive());
  rows.put_one(passed[threads - 1 - threadIdx.x]);
}
