include(CMakeFindDependencyMacro)
# The public headers use Boost.Hana.
find_dependency(Boost 1.74 CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/warptuneTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/EmbedBundle.cmake)
