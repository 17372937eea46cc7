#pragma once

// What a test can ask of the stand-in for libcuda.so.1, beside the driver's own functions.

#include <cuda.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace stand_in {

struct Gpu {
  const char* name;
  int capability;
  int sm_count;
  int shared_kib;
  bool is_exclusive = false;
  /// What its context has, if that is not all.
  int sms_in_context = 0;
};

/// All are there at once, with these ordinals.
enum Ordinal : std::uint8_t { h100, t4, a100, l4, mig_slice, part_of_h100, b200, rtx_5090, exclusive_h100 };
inline constexpr std::array<Gpu, 9> gpus{{{"NVIDIA H100 80GB HBM3", 90, 132, 227},
                                          {"Tesla T4", 75, 40, 64},
                                          {"NVIDIA A100-SXM4-80GB", 80, 108, 163},
                                          {"NVIDIA L4", 89, 58, 99},
                                          {"NVIDIA H100 PCIe MIG 1g.10gb", 90, 14, 227},
                                          {"NVIDIA H100 80GB HBM3", 90, 132, 227, false, 20},
                                          {"NVIDIA B200", 100, 148, 227},
                                          {"NVIDIA GeForce RTX 5090", 120, 170, 99},
                                          {"NVIDIA H100 80GB HBM3", 90, 132, 227, true}}};

struct Launch {
  int gpu;
  std::string symbol;
  /// What its code was made for, and whether that came as PTX.
  int capability;
  bool is_ptx;
  unsigned blocks;
  unsigned shared_bytes;
  unsigned cluster_blocks;
  bool is_dependent;
};

struct State {
  /// Read when the library first uses CUDA.
  int version = 13000;
  /// The second word of each tensor map, which has the bit that Blackwell needs clear.
  std::uint64_t map_flags = 0;
  std::size_t free_bytes = SIZE_MAX;
  std::vector<Launch> launches;
  /// Gets each launch's parameters.
  void (*observer)(const CUlaunchConfig* config, const char* image, std::size_t bytes,
                   void** parameters) = nullptr;
};

[[gnu::visibility("default")]] State& state();

}  // namespace stand_in
