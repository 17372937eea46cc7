#pragma once

#include <stdexcept>
#include <warptune/export.hpp>

namespace warptune {

/// The base of every exception that the library throws.
class WARPTUNE_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Options, a space or an expression that make no sense, whatever the arguments.
class WARPTUNE_API OptionError : public Error {
 public:
  using Error::Error;
};

/// An expression that cannot be parsed or evaluated.
class WARPTUNE_API ExpressionError : public Error {
 public:
  using Error::Error;
};

/// A file that cannot be read, written or understood.
class WARPTUNE_API FileError : public Error {
 public:
  using Error::Error;
};

/// A source that does not compile. The message holds the compiler's diagnostics.
class WARPTUNE_API CompileError : public Error {
 public:
  using Error::Error;
};

/// Arguments that do not fit the kernel's parameters. Nothing was launched.
class WARPTUNE_API ArgumentError : public Error {
 public:
  using Error::Error;
};

/// A launch that asks for more than the device has. Nothing ran, and the device is still usable.
class WARPTUNE_API LaunchError : public Error {
 public:
  using Error::Error;
};

/// A device that is missing, refused a request, or reported a fault in a kernel.
class WARPTUNE_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// A device has no room for an allocation. It is still usable.
class WARPTUNE_API OutOfMemoryError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// Tuning found no configuration that works. The message lists the causes.
class WARPTUNE_API TuningError : public Error {
 public:
  using Error::Error;
};

}  // namespace warptune
