#include "call.hpp"

#include <utility>
#include <warptune/error.hpp>

#include <algorithm>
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
  [[nodiscard]] nb::object arranged_values() const {
    if (arranged == nullptr) return nb::none();
    nb::list values;
    for (const nb::handle each : arranged->values) values.append(each);
    return values;
  }

  /// Null unless the kernel has tensors.
  const Arranged* arranged = nullptr;

  static inline thread_local const CurrentCall* innermost = nullptr;

 private:
  nb::handle kernel_;
  nb::handle positional_;
  nb::handle keywords_;
  const CurrentCall* outer_;
};

/// A launcher's tensors come with their strides.
bool takes_whole_tensors(BoundKernel& bound, Device device) {
  if (!bound.takes_whole_tensors) {
    const Signature signature = in_library([&] { return bound.kernel().signature(device); });
    bound.takes_whole_tensors = std::ranges::any_of(signature.parameters, &Parameter::is_tensor);
  }
  return bound.takes_whole_tensors.value_or(false);
}

void launch_with_grid(nb::handle kernel, Stream stream, const Arguments& arguments, nb::handle grid,
                      FunctionRef<void(const Call&)> action) {
  BoundKernel& bound = *nb::inst_ptr<BoundKernel>(kernel);
  if (arguments.has_view() && !bound.strided && bound.kernel().tensors().empty() &&
      !takes_whole_tensors(bound, stream.device())) {
    imported("_errors", "warn")(
        "a tensor is not contiguous, and the kernel gets only its address; make it contiguous, or if the "
        "kernel "
        "is given its strides, set strided=True");
  }
  Call call{.stream = stream, .arguments = arguments.values(), .hints = arguments.hints()};
  const auto callback = [&](const Config& config) {
    const WithGil held;
    try {
      return to_launch(call_function(grid, bound.views().of(config)));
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

template <class Values>
bool add_all(Arguments& arguments, const Values& values) {
  // NOLINTNEXTLINE(readability-use-anyofallof): a tuple is no range
  for (const nb::handle each : values) {
    if (!arguments.add(each)) return false;
  }
  return true;
}

/// One try at making a call, which fails for arguments that Python must first simplify.
class Attempt {
 public:
  Attempt(CurrentCall& current, nb::handle grid, Effect effect, FunctionRef<void(const Call&)> action)
      : current_(current),
        bound_(*nb::inst_ptr<BoundKernel>(current.kernel())),
        grid_(grid),
        effect_(effect),
        action_(action) {}

  /// A null object if nothing was done. `keywords` may be null, and the stream is that of the tensors unless
  /// given.
  nb::object make(const nb::tuple& positional, nb::handle keywords, std::optional<Stream> stream) {
    const TensorSpecs& tensors = bound_.kernel().tensors();
    Arguments arguments;
    if (keywords.is_valid() && !take_keywords(nb::borrow<nb::dict>(keywords), arguments)) return {};
    Arranged arranged;
    if (!tensors.empty()) arrange(tensors, positional, named_, arranged);
    // A call that passes every parameter has them in their own order, so only one that needs it is
    // rearranged.
    const bool makes_outputs = !tensors.empty() && lacks_outputs(tensors, arranged);
    if (!(makes_outputs || !named_.empty() ? add_all(arguments, arranged.values)
                                           : add_all(arguments, positional)))
      return {};
    if (!stream) stream = arguments.stream();
    if (!stream) return {};
    if (makes_outputs) bound_.makers().make_missing(bound_.kernel(), *stream, arranged, arguments);
    current_.arranged = tensors.empty() ? nullptr : &arranged;
    launch_with_grid(current_.kernel(), *stream, arguments, grid_, action_);
    if (tensors.empty() || effect_ == Effect::none) return nb::none();
    mark_written(tensors, arranged);
    return outputs_of(tensors, arranged);
  }

 private:
  bool take_keywords(const nb::dict& keywords, Arguments& arguments) {
    const TensorSpecs& tensors = bound_.kernel().tensors();
    for (const auto [key, value] : keywords) {
      const std::string_view name = nb::borrow<nb::str>(key).c_str();
      if (name == "grid") continue;
      const auto tensor = std::ranges::find(tensors, name, &TensorSpecs::value_type::first);
      if (tensor != tensors.end() && is_memory(value)) {
        named_.resize(tensors.size());
        named_[tensor - tensors.begin()] = value;
      } else if (std::ranges::count(bound_.number_keywords, name) == 0 || !arguments.add_hint(name, value)) {
        return false;
      }
    }
    return true;
  }

  CurrentCall& current_;
  BoundKernel& bound_;
  nb::handle grid_;
  Effect effect_;
  FunctionRef<void(const Call&)> action_;
  std::vector<nb::handle> named_;
};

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

nb::object make_call(nb::handle kernel, nb::handle positional, nb::handle keywords, Effect effect,
                     FunctionRef<void(const Call&)> action) {
  if (!nb::inst_ready(kernel)) throw Error("the Kernel was not initialised");
  CurrentCall current(kernel, positional, keywords);
  static const nb::handle grid_name = PyUnicode_InternFromString("grid");
  const nb::handle given = keywords.is_valid() ? PyDict_GetItem(keywords.ptr(), grid_name.ptr()) : nullptr;
  const nb::handle grid = given.is_valid() ? given : nb::none();
  nb::object result =
      Attempt(current, grid, effect, action).make(nb::borrow<nb::tuple>(positional), keywords, std::nullopt);
  if (result.is_valid()) return result;

  const nb::tuple simplified(kernel.attr("_simplify")(positional, current.keywords()));
  const int ordinal = nb::cast<int>(simplified[1]);
  const Stream stream(ordinal < 0 ? Device::cpu() : gpu(ordinal),
                      reinterpret_cast<CUstream_st*>(to_number<std::uintptr_t>(simplified[2], "stream")));
  result = Attempt(current, grid, effect, action).make(nb::tuple(simplified[0]), {}, stream);
  if (!result.is_valid()) throw ArgumentError("a Hint holds a number or a tensor");
  return result;
}

nb::object current_call() {
  const CurrentCall* current = CurrentCall::innermost;
  if (current == nullptr) return nb::none();
  return nb::make_tuple(current->kernel(), current->positional(), current->keywords(),
                        current->arranged_values());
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
    run(to_record(*call.signature), current->positional(), current->keywords(), current->arranged_values(),
        copies);
  });
}

}  // namespace warptune::python
