#pragma once

#include <cstring>
#include <filesystem>
#include <functional>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <vector>
#include <warptune/assignment.hpp>
#include <warptune/bundle.hpp>
#include <warptune/call.hpp>
#include <warptune/compile.hpp>
#include <warptune/export.hpp>
#include <warptune/npy.hpp>
#include <warptune/options.hpp>
#include <warptune/pretuning.hpp>
#include <warptune/range_tuning.hpp>
#include <warptune/result.hpp>
#include <warptune/settings.hpp>
#include <warptune/source.hpp>
#include <warptune/table.hpp>

namespace warptune {

namespace detail {
struct KernelAccess;
}
struct Spec;

/// A kernel that compiles and tunes itself. A handle: copies share one state, and any thread may call it,
/// on any device.
///
/// A call is `kernel(stream, grid, arguments...)`. The grid is left out if the options declare it.
/// If they declare `tensors`, a call passes those, and of the other parameters only what no axis or stride
/// gives.
class WARPTUNE_API Kernel {
 public:
  /// Compiles nothing yet, and never initialises CUDA.
  explicit Kernel(const Source& source, Options options = {});

  /// Reads a bundle or a spec file. `name` and `defines` pick from a bundle of several kernels, and override
  /// a spec's.
  static Kernel load(const std::filesystem::path& path, const std::string& name = {},
                     const Config& defines = {});
  /// From a bundle's bytes, such as those that `warptune_embed_bundle` puts in a program.
  static Kernel load(std::span<const std::byte> bytes, const std::string& name = {},
                     const Config& defines = {});
  static Kernel load(const Bundle& bundle, const std::string& name = {}, const Config& defines = {});

  /// Takes calls with the spec's tensors, but has the kernel that `find` gives for their defines serve them.
  /// That must have the spec's parameters, and need not declare tensors.
  static Kernel delegate(const Spec& spec, std::function<Kernel(const Config& defines)> find);

  /// Launches the winner for the call's key, and tunes first if there is none yet.
  /// Either way, the caller's memory sees exactly one launch. Short of memory to tune, it warns, launches the
  /// nearest or the default configuration, and leaves the tuning to a later call.
  template <class... Args>
  [[gnu::always_inline, gnu::flatten]] void operator()(const Stream& stream, Args&&... args) const {
    (*this)(detail::CallStorage(stream, args...).call());
  }

  /// Finds the winner, tuning if need be, and does not launch it.
  template <class... Args>
  Result tune(Stream stream, Args&&... args) const {
    return tune(detail::CallStorage(stream, args...).call());
  }

  /// Does all that the same call would, short of launching: for use before graph capture.
  template <class... Args>
  Plan prepare(Stream stream, Args&&... args) const {
    return prepare(detail::CallStorage(stream, args...).call());
  }

  /// Launches `config`, which must meet the constraints but need not be in the space. Stores nothing.
  template <class... Args>
  void launch(const Config& config, const Stream& stream, Args&&... args) const {
    launch(config, detail::CallStorage(stream, args...).call());
  }

  // The same four, for arguments that are listed at run time.
  void operator()(const Call& call) const;
  Result tune(const Call& call) const;
  Plan prepare(const Call& call) const;
  void launch(const Config& config, const Call& call) const;

  /// What the outputs must be that a call with tensors passes as null, or leaves out at its end.
  [[nodiscard]] std::vector<OutputShape> outputs(const Call& call) const;

  /// Tunes as far as the assignment says. A stored winner counts only if this device and space gave it.
  [[nodiscard]] Findings carry_out(const Assignment& assignment, const Call& call) const;

  /// Finds the winners for every shape of one or two ranges, on data that it makes, and stores them. It goes
  /// on from what the cache and the used tables have measured.
  RangeResult tune_range(Device device, const RangeOptions& options = {}) const;

  /// Times the configurations at many shapes, on data that it makes, and writes the file that
  /// `Options::pretuned` reads on any device of this architecture. A shape that fails is a warning.
  PretuneResult pretune(Device device, const PretuneOptions& options) const;
  /// Compiles the winners of the pretuned times into their folder, for this kernel's defines, so that calls
  /// need no compiler. Needs no GPU. Returns how many there are.
  std::size_t precompile(const PrecompileOptions& options = {}) const;

  /// Sets a `__constant__` or `__device__` variable in every variant, also those compiled later.
  /// An array takes a range of host values. Waits for the devices that the kernel has run on.
  template <class T>
  void set(const std::string& variable, const T& value) {
    if constexpr (std::ranges::contiguous_range<T>) {
      set_array(variable, std::span(value));
    } else {
      set_value(variable, value);
    }
  }

  /// The same, for an array whose type is known only at run time.
  void set_array(const std::string& variable, const Memory& host_values);

  /// Reads back a `__device__` or `__constant__` variable, as the last launch that uses it left it, and waits
  /// for that device. `T` is the variable's type, or a `std::vector` of an array's elements.
  template <class T>
  [[nodiscard]] T get(const std::string& variable) const {
    if constexpr (requires(T list) { list.resize(0); }) {
      using Element = typename T::value_type;
      const HostArray array = get_as(variable, dtype_of<Element>, sizeof(Element), true);
      T values(array.bytes.size() / sizeof(Element));
      std::memcpy(static_cast<void*>(values.data()), array.bytes.data(), array.bytes.size());
      return values;
    } else {
      T value{};
      std::memcpy(static_cast<void*>(&value), get_as(variable, dtype_of<T>, sizeof value, false).bytes.data(),
                  sizeof value);
      return value;
    }
  }

  /// The same, for a type that is known only at run time. A struct of mixed types comes as its bytes.
  [[nodiscard]] HostArray get_array(const std::string& variable) const;

  /// The winners that this kernel has tuned, used or estimated so far.
  [[nodiscard]] Table table() const;
  /// Those winners and the used tables', with their binaries and those of every configuration that has been
  /// launched. Needs no GPU. Throws if a table's winner was timed with other code than the source now gives.
  [[nodiscard]] Bundle bundle(const BundleOptions& options = {}) const;
  /// Prefers the table's winners for this kernel to the cache's, and to tuning.
  void use(const Table& table);

  /// Since the kernel was made or loaded.
  [[nodiscard]] Misses misses() const;

  /// Changes `Options::on_miss`, as for a kernel that was loaded.
  void on_miss(OnMiss policy);

  /// Called on the tuning thread after each candidate. An exception from it cancels the tuning.
  void on_progress(std::function<void(const Progress&)> callback);

  [[nodiscard]] const TensorSpecs& tensors() const;
  /// Before any tensor has set one.
  [[nodiscard]] const Config& defines() const;
  /// What a call takes. May compile the default configuration.
  [[nodiscard]] Signature signature(Device device) const;
  /// The names of what a call with tensors passes: those, and then the parameters that they do not give.
  [[nodiscard]] std::vector<std::string> tensor_parameters(Device device) const;
  /// Compiles one configuration for an architecture such as "sm_90a", with no need of a GPU: a binary for
  /// each stage. What `config` leaves out is the default.
  [[nodiscard]] std::vector<Binary> compile(const std::string& arch, const Config& config = {},
                                            bool keep_ir = false) const;

 private:
  friend detail::KernelAccess;
  friend Plan;
  friend Spec;
  struct State;
  explicit Kernel(std::shared_ptr<State> state) : state_(std::move(state)) {}

  void set_value(const std::string& variable, const Argument& value);
  [[nodiscard]] HostArray get_as(const std::string& variable, dtype type, std::size_t bytes,
                                 bool is_list) const;

  std::shared_ptr<State> state_;
};

/// Has every thread that tunes, or waits for another's tuning, call `check` several times a second. An
/// exception from it cancels that tuning and reaches the caller, and the next call resumes. Null removes it.
WARPTUNE_API void set_interrupt_check(void (*check)());

}  // namespace warptune
