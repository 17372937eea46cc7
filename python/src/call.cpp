#include "call.hpp"

#include <utility>
#include <warptune/error.hpp>

#include "arguments.hpp"
#include "bindings.hpp"
#include "records.hpp"
#include "values.hpp"

namespace warptune::python {
namespace {

/// A call as Python made it. References and grid functions run on the calling thread, and find it here.
class CurrentCall {
 public:
  CurrentCall(nb::handle kernel, nb::handle positional, nb::handle keywords)
      : kernel_(kernel),
        positional_(positional),
        keywords_(keywords),
        outer_(std::exchange(innermost, this)) {}
  CurrentCall(const CurrentCall&) = delete;
  CurrentCall& operator=(const CurrentCall&) = delete;
  ~CurrentCall() { innermost = outer_; }

  [[nodiscard]] nb::handle kernel() const { return kernel_; }
  [[nodiscard]] nb::handle positional() const { return positional_; }
  [[nodiscard]] nb::object keywords() const {
    return keywords_.is_valid() ? nb::borrow(keywords_) : nb::dict();
  }

  static inline thread_local const CurrentCall* innermost = nullptr;

 private:
  nb::handle kernel_;
  nb::handle positional_;
  nb::handle keywords_;
  const CurrentCall* outer_;
};

void launch_with_grid(nb::handle kernel, Stream stream, const Arguments& arguments, nb::handle grid,
                      FunctionRef<void(const Call&)> action) {
  if (arguments.has_view() && !nb::inst_ptr<BoundKernel>(kernel)->strided) {
    imported("_errors", "warn")(
        "a tensor is not contiguous, and the kernel gets only its address; make it contiguous, or if the "
        "kernel "
        "is given its strides, set strided=True");
  }
  Call call{.stream = stream, .arguments = arguments.values(), .hints = arguments.hints()};
  const auto callback = [&](const Config& config) {
    const WithGil held;
    try {
      return to_launch(call_function(grid, nb::inst_ptr<BoundKernel>(kernel)->views().of(config)));
    } catch (const Error&) {
      // As the library's own error, it would only reject the candidate.
      raise_current_exception();
      throw nb::python_error();
    }
  };
  Launch fixed;
  if (PyCallable_Check(grid.ptr()) != 0) {
    call.grid = callback;
  } else if (!grid.is_none()) {
    fixed = to_launch(grid);
    call.grid = fixed;
  }
  in_library([&] { action(call); });
}

bool add_all(Arguments& arguments, nb::handle positional) {
  for (const nb::handle each : nb::borrow<nb::tuple>(positional)) {
    if (!arguments.add(each)) return false;
  }
  return true;
}

nb::object private_copy_of(const ReferenceCall& call, std::size_t position) {
  const Argument& argument = call.arguments[position];
  const auto address = [](const Memory& memory) {
    return nb::int_(reinterpret_cast<std::uintptr_t>(memory.data));
  };
  switch (argument.kind) {
    case Argument::Kind::scalar: return to_python(call.value(call.signature->parameters[position].name));
    case Argument::Kind::memory: return address(argument.memory);
    case Argument::Kind::object: return nb::bytes(argument.memory.data, argument.memory.bytes);
    case Argument::Kind::tensor_map:
      return address(static_cast<const TensorMap*>(argument.details)->memory.memory);
    default: return nb::none();
  }
}

}  // namespace

void make_call(nb::handle kernel, nb::handle positional, nb::handle keywords,
               FunctionRef<void(const Call&)> action) {
  if (!nb::inst_ready(kernel)) throw Error("the Kernel was not initialised");
  const CurrentCall current(kernel, positional, keywords);
  nb::handle grid = nb::none();
  bool is_usual = true;
  if (keywords.is_valid()) {
    for (const auto [name, value] : nb::borrow<nb::dict>(keywords)) {
      if (PyUnicode_CompareWithASCIIString(name.ptr(), "grid") == 0) {
        grid = value;
      } else {
        is_usual = false;
      }
    }
  }
  if (Arguments arguments(nb::len(positional)); is_usual && add_all(arguments, positional)) {
    if (const std::optional<Stream> stream = arguments.stream()) {
      launch_with_grid(kernel, *stream, arguments, grid, action);
      return;
    }
  }

  const nb::tuple simplified(kernel.attr("_simplify")(positional, current.keywords()));
  const nb::tuple values(simplified[0]);
  Arguments arguments(values.size());
  if (!add_all(arguments, values)) throw ArgumentError("a Hint holds a number or a tensor");
  const int ordinal = nb::cast<int>(simplified[1]);
  const Stream stream(ordinal < 0 ? Device::cpu() : gpu(ordinal),
                      reinterpret_cast<CUstream_st*>(to_number<std::uintptr_t>(simplified[2], "stream")));
  launch_with_grid(kernel, stream, arguments, grid, action);
}

nb::object current_call() {
  const CurrentCall* current = CurrentCall::innermost;
  if (current == nullptr) return nb::none();
  return nb::make_tuple(current->kernel(), current->positional(), current->keywords());
}

void run_reference(const Callback& function, const ReferenceCall& call) {
  const CurrentCall* current = CurrentCall::innermost;
  if (current == nullptr) {
    throw OptionError(call.signature->name +
                      ": a Python reference needs the call's tensors, so it cannot serve background tuning");
  }
  function.visit([&](nb::handle run) {
    nb::list copies;
    for (std::size_t position = 0; position < call.arguments.size(); ++position)
      copies.append(private_copy_of(call, position));
    run(to_record(*call.signature), current->positional(), current->keywords(), copies);
  });
}

}  // namespace warptune::python
