#include "interpreter.hpp"

#include <cxxabi.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <string>
#include <thread>
#include <vector>
#include <warptune/error.hpp>
#include <warptune/kernel.hpp>
#include <warptune/library.hpp>

#include "values.hpp"

namespace warptune::python {
namespace {

/// Python ends a daemon thread that wants the GIL during exit by unwinding it, which would abort in our
/// frames.
template <class Work>
auto or_sleep_forever(Work work) {
  try {
    return work();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

std::atomic<bool> is_exiting = false;
std::atomic<int> visitors = 0;
thread_local int callback_depth = 0;

/// A library thread's stay in Python, which the interpreter's exit waits for.
class Visit {
 public:
  Visit() { ++visitors; }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() { --visitors; }

  [[nodiscard]] bool is_allowed() const { return !is_exiting; }
};

/// A reference that any thread may drop, at any time.
std::shared_ptr<PyObject> share(nb::object object) {
  return {object.release().ptr(), [](PyObject* dropped) {
            if (const Visit visit; visit.is_allowed()) {
              const WithGil held;
              Py_DECREF(dropped);
            }
          }};
}

/// A callback's exception. Unlike nanobind's own, it can be read and destroyed while the interpreter exits.
struct CallbackError : std::runtime_error {
  explicit CallbackError(const nb::python_error& error)
      : std::runtime_error(nb::repr(error.value()).c_str()), exception(share(nb::borrow(error.value()))) {}

  std::shared_ptr<PyObject> exception;
};

void close_interpreter() {
  is_exiting = true;
  in_library([] {
    while (visitors > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    // Nothing would deliver what comes later, such as a capture's failure to be saved, so it is printed.
    set_warning_handler({});
  });
}

/// Warnings wait here, because the library holds a lock while it warns.
struct WaitingWarnings {
  std::mutex mutex;
  std::vector<std::string> messages;
};
WaitingWarnings* waiting = new WaitingWarnings;
std::atomic<bool> has_warnings = false;

void keep_warning(std::string_view message) {
  const std::scoped_lock lock(waiting->mutex);
  waiting->messages.emplace_back(message);
  has_warnings = true;
}

/// Only there does Python handle signals.
unsigned long main_thread = 0;

void check_signals() {
  if (PyThread_get_thread_ident() != main_thread || is_exiting) return;
  const WithGil held;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void start_anew_in_child() {
  main_thread = PyThread_get_thread_ident();
  visitors = 0;
  waiting = new WaitingWarnings;
}

const char* class_name_of(const Error& error) {
  if (dynamic_cast<const OptionError*>(&error) != nullptr) return "OptionError";
  if (dynamic_cast<const ExpressionError*>(&error) != nullptr) return "ExpressionError";
  if (dynamic_cast<const FileError*>(&error) != nullptr) return "FileError";
  if (dynamic_cast<const CompileError*>(&error) != nullptr) return "CompileError";
  if (dynamic_cast<const ArgumentError*>(&error) != nullptr) return "ArgumentError";
  if (dynamic_cast<const LaunchError*>(&error) != nullptr) return "LaunchError";
  if (dynamic_cast<const OutOfMemoryError*>(&error) != nullptr) return "OutOfMemoryError";
  if (dynamic_cast<const DeviceError*>(&error) != nullptr) return "DeviceError";
  if (dynamic_cast<const TuningError*>(&error) != nullptr) return "TuningError";
  return "Error";
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const CallbackError& error) {
    PyErr_SetObject(nb::handle(error.exception.get()).type().ptr(), error.exception.get());
  } catch (const Error& error) {
    PyErr_SetObject(imported("_errors", class_name_of(error)).ptr(), to_text(error.what()).ptr());
  }
}

}  // namespace

void connect_interpreter() {
  // Kernels are often still alive at exit, which does no harm.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  set_warning_handler(keep_warning);
  main_thread =
      nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  set_interrupt_check(check_signals);
  pthread_atfork(nullptr, nullptr, start_anew_in_child);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(close_interpreter));
}

void raise_current_exception() noexcept {
  try {
    translate(std::current_exception(), nullptr);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

void deliver_warnings() {
  if (!has_warnings.load(std::memory_order_relaxed)) return;
  std::unique_lock lock(waiting->mutex);
  const std::vector<std::string> messages = std::exchange(waiting->messages, {});
  has_warnings = false;
  lock.unlock();
  for (const std::string& message : messages) imported("_errors", "warn")(to_text(message));
}

WithoutGil::~WithoutGil() {
  or_sleep_forever([this] { PyEval_RestoreThread(state_); });
}

WithGil::WithGil() : state_(or_sleep_forever(PyGILState_Ensure)) { ++callback_depth; }

WithGil::~WithGil() {
  --callback_depth;
  PyGILState_Release(state_);
}

bool WithGil::is_in_callback() { return callback_depth > 0; }

nb::object call_function(nb::handle function, nb::handle argument) {
  PyObject* result =
      or_sleep_forever([&] { return PyObject_CallFunctionObjArgs(function.ptr(), argument.ptr(), nullptr); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

Callback::Callback(nb::handle function, nb::list& owner) {
  // Not every callable can be referred to weakly, but a partial can.
  const nb::object kept = nb::module_::import_("functools").attr("partial")(function);
  owner.append(kept);
  proxy_ = share(nb::module_::import_("weakref").attr("proxy")(kept));
}

void Callback::visit(FunctionRef<void(nb::handle)> use) const {
  const Visit visit;
  if (!visit.is_allowed()) throw Error("Python is exiting, so its functions cannot be called");
  const WithGil held;
  try {
    use(proxy_.get());
  } catch (const nb::python_error& error) {
    if (nb::cast<bool>(imported("_errors", "is_out_of_memory")(error.value())))
      throw OutOfMemoryError(nb::str(error.value()).c_str());
    throw CallbackError(error);
  }
}

}  // namespace warptune::python
