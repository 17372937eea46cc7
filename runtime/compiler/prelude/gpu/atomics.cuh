// Atomics that Clang gets wrong or lacks. The attribute makes an overload win over Clang's.

#define WARPTUNE_PREFERRED __attribute__((enable_if(true, "")))

#ifndef WARPTUNE_CPU
// Clang's compare as signed.
#define WARPTUNE_UNSIGNED(name, operation)                                                     \
  __device__ inline unsigned name(unsigned* address, unsigned x) WARPTUNE_PREFERRED {          \
    asm volatile(operation ".u32 %0, [%1], %0;" : "+r"(x) : "l"(address) : "memory");          \
    return x;                                                                                  \
  }                                                                                            \
  __device__ inline unsigned long long name(unsigned long long* address, unsigned long long x) \
      WARPTUNE_PREFERRED {                                                                     \
    asm volatile(operation ".u64 %0, [%1], %0;" : "+l"(x) : "l"(address) : "memory");          \
    return x;                                                                                  \
  }
WARPTUNE_UNSIGNED(atomicMin_block, "atom.cta.min")
WARPTUNE_UNSIGNED(atomicMax_block, "atom.cta.max")
WARPTUNE_UNSIGNED(atomicMin_system, "atom.sys.min")
WARPTUNE_UNSIGNED(atomicMax_system, "atom.sys.max")
#undef WARPTUNE_UNSIGNED

// Clang's wait for a fence across the whole system.
#define WARPTUNE_SWAP(T)                                                                                \
  __device__ inline T atomicCAS(T* address, T compare, T x) WARPTUNE_PREFERRED {                        \
    asm volatile("" ::: "memory");                                                                      \
    __scoped_atomic_compare_exchange_n(address, &compare, x, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED, \
                                       __MEMORY_SCOPE_DEVICE);                                          \
    asm volatile("" ::: "memory");                                                                      \
    return compare;                                                                                     \
  }
WARPTUNE_SWAP(int)
WARPTUNE_SWAP(unsigned)
WARPTUNE_SWAP(unsigned long long)
#undef WARPTUNE_SWAP
#endif
#undef WARPTUNE_PREFERRED

#if __CUDA_ARCH__ >= 900
template <class T>
using __warptune_if_16_bytes =
    std::enable_if_t<sizeof(T) == 16 && alignof(T) >= 16 && __is_trivially_copyable(T), T>;

#define WARPTUNE_WIDE_ATOMICS(suffix, scope)                                                      \
  __device__ inline float2 atomicAdd##suffix(float2* address, float2 x) {                         \
    asm volatile("atom" scope ".add.v2.f32 {%0, %1}, [%2], {%0, %1};"                             \
                 : "+f"(x.x), "+f"(x.y)                                                           \
                 : "l"(address)                                                                   \
                 : "memory");                                                                     \
    return x;                                                                                     \
  }                                                                                               \
  __device__ inline float4 atomicAdd##suffix(float4* address, float4 x) {                         \
    asm volatile("atom" scope ".add.v4.f32 {%0, %1, %2, %3}, [%4], {%0, %1, %2, %3};"             \
                 : "+f"(x.x), "+f"(x.y), "+f"(x.z), "+f"(x.w)                                     \
                 : "l"(address)                                                                   \
                 : "memory");                                                                     \
    return x;                                                                                     \
  }                                                                                               \
  template <class T>                                                                              \
  __device__ __warptune_if_16_bytes<T> atomicExch##suffix(T* address, T value) {                  \
    auto bits = __builtin_bit_cast(unsigned __int128, value);                                     \
    asm volatile("atom" scope ".exch.b128 %0, [%1], %0;" : "+q"(bits) : "l"(address) : "memory"); \
    return __builtin_bit_cast(T, bits);                                                           \
  }                                                                                               \
  template <class T>                                                                              \
  __device__ __warptune_if_16_bytes<T> atomicCAS##suffix(T* address, T compare, T value) {        \
    auto bits = __builtin_bit_cast(unsigned __int128, value);                                     \
    asm volatile("atom" scope ".cas.b128 %0, [%1], %2, %0;"                                       \
                 : "+q"(bits)                                                                     \
                 : "l"(address), "q"(__builtin_bit_cast(unsigned __int128, compare))              \
                 : "memory");                                                                     \
    return __builtin_bit_cast(T, bits);                                                           \
  }
WARPTUNE_WIDE_ATOMICS(, "")
WARPTUNE_WIDE_ATOMICS(_block, ".cta")
WARPTUNE_WIDE_ATOMICS(_system, ".sys")
#undef WARPTUNE_WIDE_ATOMICS
#endif

enum {
  __NV_ATOMIC_RELAXED,
  __NV_ATOMIC_CONSUME,
  __NV_ATOMIC_ACQUIRE,
  __NV_ATOMIC_RELEASE,
  __NV_ATOMIC_ACQ_REL,
  __NV_ATOMIC_SEQ_CST
};
enum {
  __NV_THREAD_SCOPE_THREAD,
  __NV_THREAD_SCOPE_BLOCK,
  __NV_THREAD_SCOPE_CLUSTER,
  __NV_THREAD_SCOPE_DEVICE,
  __NV_THREAD_SCOPE_SYSTEM
};

__device__ __forceinline__ void __nv_atomic_thread_fence(int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
  if (order == __NV_ATOMIC_RELAXED) return;
  if (scope == __NV_THREAD_SCOPE_SYSTEM) {
    __threadfence_system();
  } else if (scope > __NV_THREAD_SCOPE_BLOCK) {
    __threadfence();
  } else {
    __threadfence_block();
  }
}

/// LLVM's back end ignores the order of most atomics, so a relaxed one is put between the fences that it
/// needs.
struct __warptune_fences {
  __device__ __forceinline__ __warptune_fences(int order, int scope) : order(order), scope(scope) {
    if (order >= __NV_ATOMIC_RELEASE) __nv_atomic_thread_fence(order, scope);
  }
  __device__ __forceinline__ ~__warptune_fences() {
    if (order != __NV_ATOMIC_RELEASE) __nv_atomic_thread_fence(order, scope);
  }
  int order;
  int scope;
};

/// It ignores their scope too, but for a swap's, so an update across the system is a loop of swaps.
template <class T, class Update>
__device__ __forceinline__ T __warptune_swap_in(T* address, Update update) {
  T old;
  __atomic_load(address, &old, __ATOMIC_RELAXED);
  for (T next = update(old);
       !__atomic_compare_exchange(address, &old, &next, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);)
    next = update(old);
  return old;
}

#define WARPTUNE_LIST(...) __VA_ARGS__
#define WARPTUNE_ORDERED(name, parameters, ...)                                                      \
  template <class T>                                                                                 \
  __device__ __forceinline__ auto __nv_atomic_##name(T* address, WARPTUNE_LIST parameters int order, \
                                                     int scope = __NV_THREAD_SCOPE_SYSTEM) {         \
    const __warptune_fences fences(order, scope);                                                    \
    return __VA_ARGS__;                                                                              \
  }
#define WARPTUNE_SCOPED(builtin, result)                                                          \
  (scope == __NV_THREAD_SCOPE_SYSTEM ? __warptune_swap_in(address, [=](T old) { return result; }) \
                                     : builtin(address, x, __ATOMIC_RELAXED))
#define WARPTUNE_UPDATE(name, result)                                                                   \
  WARPTUNE_ORDERED(fetch_##name, (std::decay_t<T> x, ), WARPTUNE_SCOPED(__atomic_fetch_##name, result)) \
  WARPTUNE_ORDERED(name, (std::decay_t<T> x, ), (void)WARPTUNE_SCOPED(__atomic_fetch_##name, result))
// clang-format off
WARPTUNE_UPDATE(add, old + x)
WARPTUNE_UPDATE(sub, old - x)
WARPTUNE_UPDATE(and, old & x)
WARPTUNE_UPDATE(or, old | x)
WARPTUNE_UPDATE(xor, old ^ x)
WARPTUNE_UPDATE(min, old < x ? old : x)
WARPTUNE_UPDATE(max, old > x ? old : x)
// clang-format on
WARPTUNE_ORDERED(load_n, (), __atomic_load_n(address, __ATOMIC_RELAXED))
WARPTUNE_ORDERED(load, (std::decay_t<T> * to, ), __atomic_load(address, to, __ATOMIC_RELAXED))
WARPTUNE_ORDERED(store_n, (std::decay_t<T> x, ), __atomic_store_n(address, x, __ATOMIC_RELAXED))
WARPTUNE_ORDERED(store, (std::decay_t<T> * from, ), __atomic_store(address, from, __ATOMIC_RELAXED))
WARPTUNE_ORDERED(exchange_n, (std::decay_t<T> x, ), __warptune_swap_in(address, [=](T) { return x; }))
WARPTUNE_ORDERED(exchange, (std::decay_t<T> * from, std::decay_t<T>* to, ),
                 (void)(*to = __warptune_swap_in(address, [=](T) { return *from; })))
#undef WARPTUNE_SCOPED
#undef WARPTUNE_ORDERED
#undef WARPTUNE_LIST
#undef WARPTUNE_UPDATE

template <class T>
__device__ __forceinline__ bool __nv_atomic_compare_exchange(T* address, T* expected, T* desired,
                                                             bool /*weak*/, int success, int failure,
                                                             int scope = __NV_THREAD_SCOPE_SYSTEM) {
  const bool is_covered = failure == __NV_ATOMIC_RELAXED || failure == success;
  const __warptune_fences fences(is_covered ? success : __NV_ATOMIC_SEQ_CST, scope);
  return __atomic_compare_exchange(address, expected, desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

template <class T>
__device__ __forceinline__ bool __nv_atomic_compare_exchange_n(T* address, T* expected,
                                                               std::decay_t<T> desired, bool weak,
                                                               int success, int failure,
                                                               int scope = __NV_THREAD_SCOPE_SYSTEM) {
  return __nv_atomic_compare_exchange(address, expected, &desired, weak, success, failure, scope);
}
