#include "cpu/fibers.hpp"

#include <sys/mman.h>

#include <warptune/error.hpp>

#include "system/descriptor.hpp"

namespace warptune::cpu {
namespace {

/// For spills, recursion and printf. Only the pages that are touched cost memory.
constexpr std::size_t allowance_bytes = std::size_t{64} * 1024;
constexpr std::size_t page_bytes = 4096;
constexpr std::size_t cache_line_bytes = 64;

}  // namespace

Fibers::~Fibers() {
  if (memory_ != nullptr) munmap(memory_, memory_bytes_);
}

void Fibers::reserve(std::size_t count, std::size_t local_bytes) {
  // A few lines beyond whole pages, so that the tops of the stacks do not all fall in one cache set.
  stack_bytes_ = allowance_bytes + (((local_bytes / page_bytes) + 1) * page_bytes) + (5 * cache_line_bytes);
  fibers_.resize(count);
  const std::size_t needed = count * stack_bytes_;
  if (needed <= memory_bytes_) return;
  // One mapping with no guard pages: a pair for each thread of each core would pass the kernel's limit.
  void* memory = mmap(nullptr, needed, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) throw DeviceError("no memory for the threads' stacks: " + errno_text());
  madvise(memory, needed, MADV_NOHUGEPAGE);
  if (memory_ != nullptr) munmap(memory_, memory_bytes_);
  memory_ = static_cast<std::byte*>(memory);
  memory_bytes_ = needed;
}

void Fibers::start(std::size_t index, void (*function)(void*), void* argument) {
  fibers_[index] = {.context = boost::context::detail::make_fcontext(memory_ + ((index + 1) * stack_bytes_),
                                                                     stack_bytes_, enter),
                    .function = function,
                    .argument = argument};
}

void Fibers::enter(boost::context::detail::transfer_t from) {
  auto& self = *static_cast<Fibers*>(from.data);
  self.resumer_ = from.fctx;
  self.running_->function(self.running_->argument);
  self.end();
}

}  // namespace warptune::cpu
