#include "compile/helper_pool.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "compile/toolchain.hpp"
#include "system/files.hpp"
#include "system/idle_pool.hpp"
#include "system/limits.hpp"
#include "system/per_process.hpp"
#include "system/process.hpp"

namespace warptune {
namespace {

struct Helper {
  /// The helper's standard output and error, which explain a crash.
  Descriptor output;
  Process process;
  Channel channel;
};

/// Page faults take a sixth of a small compile, so the helper and its ptxas ask for memory in huge pages.
constexpr const char* allocator_settings =
    "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864:"
    "glibc.malloc.mmap_threshold=33554432";

std::unique_ptr<Helper> start_helper() {
  auto [ours, theirs] = Channel::socket_pair();
  Descriptor output = Descriptor::in_memory();
  Process process({toolchain().helper}, {theirs.get(), output.get(), output.get()}, {allocator_settings});
  return std::make_unique<Helper>(Helper{std::move(output), std::move(process), Channel(std::move(ours))});
}

struct Pool {
  /// An idle helper holds hundreds of megabytes, and a new one starts in some tens of milliseconds.
  IdlePool<Helper> idle{std::chrono::seconds(10)};
  std::mutex mutex;
  std::condition_variable vacancy;
  int running = 0;
};

/// The right to compile, with an idle helper if there was one. A helper that is left here goes back.
struct Lease {
  Pool& pool = per_process<Pool>();
  std::unique_ptr<Helper> helper;

  Lease() {
    std::unique_lock lock(pool.mutex);
    pool.vacancy.wait(lock, [this] { return pool.running < compile_jobs(); });
    ++pool.running;
    helper = pool.idle.take();
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    if (helper) pool.idle.put(std::move(helper));
    const std::scoped_lock lock(pool.mutex);
    --pool.running;
    pool.vacancy.notify_one();
  }
};

std::string explain_crash(Helper& helper) {
  const std::string cause = helper.process.wait();
  std::string output = try_read_file(helper.output.path()).value_or("");
  constexpr std::size_t most_shown = 2000;
  if (output.size() > most_shown) output.resize(most_shown);
  return fmt::format("the compiler crashed ({}){}{}", cause, output.empty() ? "" : ":\n", output);
}

}  // namespace

CompileResponse compile_in_helper(const CompileRequest& request, std::chrono::duration<double> time_limit) {
  const std::string message = encode(request);
  Lease lease;
  // An idle helper may have been killed meanwhile, which is no fault of this request.
  if (!lease.helper || !lease.helper->channel.send(message)) {
    lease.helper.reset();
    lease.helper = start_helper();
    static_cast<void>(lease.helper->channel.send(message));
  }
  const Deadline deadline =
      std::chrono::steady_clock::now() + std::chrono::duration_cast<std::chrono::nanoseconds>(time_limit);
  if (const auto reply = lease.helper->channel.receive(deadline)) return decode_response(*reply);

  const std::unique_ptr<Helper> failed = std::move(lease.helper);
  CompileResponse response;
  response.error = std::chrono::steady_clock::now() >= deadline
                       ? fmt::format("the compiler did not finish within {} s", time_limit.count())
                       : explain_crash(*failed);
  return response;
}

}  // namespace warptune
