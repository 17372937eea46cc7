#pragma once

// The whole API but the shipped kernels and the benchmark adaptor, which have headers of their own.

#include <warptune/allocator.hpp>
#include <warptune/buffer.hpp>
#include <warptune/cache.hpp>
#include <warptune/capture.hpp>
#include <warptune/compile.hpp>
#include <warptune/device.hpp>
#include <warptune/error.hpp>
#include <warptune/graph.hpp>
#include <warptune/installation.hpp>
#include <warptune/kernel.hpp>
#include <warptune/library.hpp>
#include <warptune/npy.hpp>
#include <warptune/objective.hpp>
#include <warptune/shapes.hpp>
#include <warptune/simulate.hpp>
#include <warptune/spec.hpp>
#include <warptune/strategy.hpp>
#include <warptune/t1.hpp>
#include <warptune/timer.hpp>
#include <warptune/workload.hpp>
