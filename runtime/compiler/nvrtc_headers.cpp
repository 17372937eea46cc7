#include "nvrtc_headers.hpp"

namespace warptune {

std::vector<std::pair<std::string, std::string>> nvrtc_headers() {
  std::vector<std::pair<std::string, std::string>> headers;
  // What kernels use of these is built in, or in the prelude.
  for (const std::string name :
       {"assert", "float", "inttypes", "limits", "math", "stddef", "stdint", "stdio", "stdlib", "string"}) {
    headers.emplace_back(name + ".h", "");
    headers.emplace_back("c" + name, "");
  }
  for (const std::string name : {"array", "bit", "concepts", "limits", "tuple", "type_traits", "utility"}) {
    headers.emplace_back(name,
                         "#include <cuda/std/" + name + ">\nnamespace std { using namespace cuda::std; }\n");
  }
  return headers;
}

}  // namespace warptune
