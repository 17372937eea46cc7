#include "capture/capture_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <warptune/error.hpp>

#include "system/descriptor.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

/// The file, locked against other writers. It is made empty if need be, and private, since it may hold data.
class LockedFile {
 public:
  explicit LockedFile(const std::filesystem::path& path) {
    // Each save replaces the file, so the one that was waited for may no longer have the name.
    for (struct stat locked{}, named{};;) {
      file_ = Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
      if (!file_ || fstat(file_.get(), &locked) != 0)
        throw FileError("cannot write " + path.string() + ": " + errno_text());
      if (!S_ISREG(locked.st_mode))
        throw FileError("cannot write " + path.string() + ": it is not a plain file");
      while (flock(file_.get(), LOCK_EX) != 0 && errno == EINTR) {
      }
      if (stat(path.c_str(), &named) == 0 && named.st_ino == locked.st_ino) return;
    }
  }
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;
  // Closing would not unlock it if a child was forked meanwhile.
  ~LockedFile() { flock(file_.get(), LOCK_UN); }

 private:
  Descriptor file_;
};

std::string label_of(const CallRecord& call) { return call.implementation + " " + call.key.to_string(); }

std::string_view subject_of(const KernelRecord& kernel) {
  return std::string_view(kernel.identity).substr(0, kernel.identity.find('-'));
}

/// With `is_revised`, the known calls are of an earlier source, so a new one replaces any.
void add_calls(std::vector<CallRecord>& calls, std::vector<CallRecord> news, bool is_revised,
               std::uint64_t& room) {
  std::map<std::string, std::size_t> places;
  for (std::size_t index = 0; index < calls.size(); ++index) places[label_of(calls[index])] = index;
  for (CallRecord& call : news) {
    const auto [place, is_new] = places.try_emplace(label_of(call), calls.size());
    CallRecord& known = is_new ? calls.emplace_back() : calls[place->second];
    const std::uint64_t total = known.calls + call.calls;
    if (is_revised || (known.data_bytes() == 0 && (call.problem.empty() || known.arguments.empty()))) {
      room += known.data_bytes();
      known = std::move(call);
      if (known.data_bytes() > room) known.drop_data();
      room -= known.data_bytes();
    }
    known.calls = total;
  }
}

}  // namespace

void add_to_capture(const std::filesystem::path& path, std::vector<KernelRecord> news,
                    std::uint64_t data_bytes) {
  const LockedFile lock(path);
  std::string bytes = read_file(path, capture_format.largest);
  std::vector<KernelRecord> kernels =
      bytes.empty() ? std::vector<KernelRecord>() : decode_capture(std::move(bytes), path);
  std::uint64_t room = data_bytes;
  for (const KernelRecord& kernel : kernels) {
    for (const CallRecord& call : kernel.calls) room -= std::min(room, call.data_bytes());
  }
  for (KernelRecord& kernel : news) {
    std::vector<CallRecord> calls = std::exchange(kernel.calls, {});
    // A table has one entry for both, so a later source takes over the calls of an earlier one.
    const auto found = std::ranges::find(kernels, subject_of(kernel), subject_of);
    KernelRecord& known = found != kernels.end() ? *found : kernels.emplace_back();
    const bool is_revised = known.identity != kernel.identity;
    kernel.calls = std::move(known.calls);
    known = std::move(kernel);
    add_calls(known.calls, std::move(calls), is_revised, room);
  }
  write_file(path, encode_capture(kernels));
}

}  // namespace warptune
