#pragma once

#include "wrapped_symbols.hpp"

/// Starts the definition of what Clang calls in place of `symbol`, a macro of Wrap.cmake. Its own function is
/// declared as `name`. For a member function, the first parameter is the object.
#define WARPTUNE_WRAP(symbol, Result, name, ...)            \
  Result name(__VA_ARGS__) asm("__real_" symbol);           \
  Result name##_as_nvcc(__VA_ARGS__) asm("__wrap_" symbol); \
  Result name##_as_nvcc(__VA_ARGS__)
