# The newest C++ runtime that manylinux_2_28 lets a wheel count on. It is only linked against.
channels: [conda-forge, nodefaults]
dependencies:
  - libstdcxx-ng=7.5
  - libgcc-ng=7.5
