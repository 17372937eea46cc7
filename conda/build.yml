# All that building and testing need, for a host where you are not root. The sysroot is that of manylinux_2_28.
channels: [conda-forge, nodefaults]
dependencies:
  - gxx=14
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - ccache
  - python=3.12
  - pip
  - llvmdev=22
  - clangdev=22
  - lld=22
  - zlib
  - zstd-static
  - libboost-devel
  - cli11=2.4
  - dlpack
  - eigen=3.4
  - fmt=10
  - nlohmann_json=3.11
  - tomlplusplus
  - xxhash
  # Later builds need a newer C++ runtime than manylinux_2_28 has.
  - benchmark=1.6.1
  - gtest
  - gmock
  - rapidcheck
  - mpich
