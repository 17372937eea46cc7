// What a GPU does in hardware, for the CPU device. The compiler helper compiles this file, and links the
// parts that a kernel uses into it. Each function stands for the NVVM intrinsic of the same name, or serves
// inline PTX.

#include "arithmetic.hpp"
#include "small_floats.hpp"
#include "threads.hpp"
