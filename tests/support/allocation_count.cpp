#include "support/allocation_count.hpp"

#include <cstdlib>
#include <new>

namespace {
thread_local std::size_t allocations = 0;
}

std::size_t support::allocation_count() { return allocations; }

__attribute__((visibility("default"))) void* operator new(std::size_t bytes,
                                                          const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes != 0 ? bytes : 1);
}

__attribute__((visibility("default"))) void* operator new(std::size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}

__attribute__((visibility("default"))) void operator delete(void* memory) noexcept { std::free(memory); }
__attribute__((visibility("default"))) void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}
