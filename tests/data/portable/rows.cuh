// Each file here has a kernel `rows`, for blocks of 128 threads. `in` has 4 numbers below 1,000 for each
// thread, and the kernel writes rows of `out`, as many numbers each.

#pragma once

constexpr int threads = 128;
constexpr int items = 4;

class Rows {
 public:
  __device__ Rows(const int* in, int* out) : next_(out + first()) {
    for (int item = 0; item < items; ++item) given_[item] = in[first() + item];
  }

  __device__ static int first() { return static_cast<int>((blockIdx.x * threads) + threadIdx.x) * items; }

  template <class T>
  __device__ void get(T (&values)[items]) const {
    for (int item = 0; item < items; ++item) values[item] = static_cast<T>(given_[item]);
  }
  /// The first of this thread's numbers.
  [[nodiscard]] __device__ int own() const { return given_[0]; }

  template <class T>
  __device__ void put(const T (&values)[items]) {
    for (int item = 0; item < items; ++item) next_[item] = static_cast<int>(values[item]);
    next_ += gridDim.x * threads * items;
    __syncthreads();
  }
  /// One value for all of this thread's places.
  template <class T>
  __device__ void put_one(T value) {
    put<T>({value, value, value, value});
  }

 private:
  int given_[items];
  int* next_;
};
