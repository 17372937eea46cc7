#pragma once

// What a launcher's host code and the library agree on. The compiler helper compiles this header into every
// launcher. Bundles hold that code, so add only at the end of each struct.

namespace warptune::launcher {

/// A packed `DLTensor*` or `TensorView`: a DLTensor, followed by the arrays that it is to point to.
struct PackedTensor {
  void* data;
  int device_type, device_id;
  /// -1 if the call left it out.
  int rank;
  unsigned char code, bits;
  unsigned short lanes;
  long long* shape;
  long long* strides;
  unsigned long long byte_offset;
  long long own_shape[8], own_strides[8];
};

struct KernelLaunch {
  unsigned grid[3], block[3], cluster[3];
  unsigned long long shared_bytes;
  bool cooperative, pdl;
};

struct Rows {
  const void* first;
  unsigned long long pitch;
};

struct Call;

/// What the launcher's CUDA runtime is built on. Statuses and attributes have CUDA's numbers. Kernels and
/// variables go by their place in the `Binary`. All work is enqueued on the call's stream.
struct Services {
  /// Makes the call an error, once the launcher has returned. The first message stands.
  void (*fail)(Call*, const char* message);
  int (*launch)(Call*, unsigned kernel, const KernelLaunch*, void** arguments);
  int (*kernel_attribute)(Call*, unsigned kernel, int attribute, int* value);
  int (*set_kernel_attribute)(Call*, unsigned kernel, int attribute, int value);
  int (*device_attribute)(Call*, int attribute, int* value);
  /// How many fit at once: blocks on one multiprocessor, and clusters on the device.
  int (*resident_blocks)(Call*, unsigned kernel, int threads, unsigned long long shared_bytes, int* count);
  int (*resident_clusters)(Call*, unsigned kernel, const KernelLaunch*, int* count);
  int (*copy)(Call*, Rows to, Rows from, unsigned long long row_bytes, unsigned long long rows);
  int (*fill)(Call*, Rows to, int value, unsigned long long row_bytes, unsigned long long rows);
  int (*allocate)(Call*, void** memory, unsigned long long bytes);
  int (*release)(Call*, void* memory);
  int (*variable)(Call*, unsigned variable, void** address, unsigned long long* bytes);
  /// Gives `use` the driver's function for tensor maps of that name, with the device's context current.
  int (*with_tensor_map_function)(Call*, const char* name, int (*use)(void* function, void* data),
                                  void* data);
};

struct Call {
  const Services* services;
  void* stream;
  const char* device_name;
  int device_ordinal;
  /// From the thread pointer to a pointer that the launcher may use, and that starts as null in every thread.
  /// A loaded library's own thread-local variables take a call into the dynamic linker to reach.
  long long thread_slot;
};

/// What the shared object exports as `warptune_launcher`. `arguments` points to each packed one.
using Entry = void (*)(Call*, void** arguments);

}  // namespace warptune::launcher
