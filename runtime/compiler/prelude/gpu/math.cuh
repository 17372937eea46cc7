// Overloads that nvcc has and Clang lacks.

// For host code outside a function's body, which is all of it that is read.
template <class Left, class Right>
std::common_type_t<Left, Right> min(Left left, Right right);
template <class Left, class Right>
std::common_type_t<Left, Right> max(Left left, Right right);

// Clang multiplies repeatedly for a whole exponent, which rounds otherwise. The attribute makes these win.
__device__ inline double pow(float base, int exponent) __attribute__((enable_if(true, ""))) {
  return pow(static_cast<double>(base), static_cast<double>(exponent));
}
__device__ inline double pow(double base, int exponent) __attribute__((enable_if(true, ""))) {
  return pow(base, static_cast<double>(exponent));
}
namespace std {
using ::pow;
}
