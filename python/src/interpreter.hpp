#pragma once

// Crossing between Python and the library. The library is only ever entered without the GIL, since its locks
// may be held by a thread that is waiting to call Python.

#include <nanobind/nanobind.h>

#include <exception>
#include <memory>
#include <type_traits>
#include <warptune/function_ref.hpp>

namespace warptune::python {

namespace nb = nanobind;

/// Routes errors, warnings and Ctrl-C.
void connect_interpreter();

/// Sets Python's error from the exception that is being handled.
void raise_current_exception() noexcept;

/// Gives the library's waiting warnings to `warnings.warn`.
void deliver_warnings();

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil();

  /// Whether the library has called Python on this thread, and so may hold its locks.
  static bool is_in_callback();

 private:
  PyGILState_STATE state_;
};

template <class Work>
auto in_library(Work work) {
  const auto run = [&] {
    try {
      const WithoutGil released;
      return work();
    } catch (const std::exception&) {
      deliver_warnings();
      throw;
    }
  };
  if constexpr (std::is_void_v<decltype(work())>) {
    run();
    deliver_warnings();
  } else {
    auto result = run();
    deliver_warnings();
    return result;
  }
}

/// With the GIL. Unlike a plain call, it is safe in a daemon thread while the interpreter exits.
nb::object call_function(nb::handle function, nb::handle argument);

/// A Python function that the library keeps, and may copy, call and destroy on any thread.
class Callback {
 public:
  /// Only `owner` keeps the function alive, so that the garbage collector sees any cycle through it.
  Callback(nb::handle function, nb::list& owner);

  /// Runs `use` with the GIL. Throws once the interpreter is exiting.
  void visit(FunctionRef<void(nb::handle)> use) const;

 private:
  std::shared_ptr<PyObject> proxy_;
};

}  // namespace warptune::python
