file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(warptune_autotune OBJECT ${sources})
warptune_compile_together(warptune_autotune)
# These bring the names of all operations into scope.
file(GLOB expression_sources src/expression/*.cpp)
set_source_files_properties(${expression_sources} PROPERTIES UNITY_GROUP expression)
target_compile_definitions(warptune_autotune PRIVATE ZLIB_CONST)
target_include_directories(warptune_autotune PUBLIC include PRIVATE src)
target_include_directories(warptune_autotune SYSTEM PRIVATE ${TOML_INCLUDE_DIR})
target_link_libraries(warptune_autotune PRIVATE warptune_runtime nlohmann_json::nlohmann_json Eigen3::Eigen ${ZLIB_ARCHIVE})
# Keeps out the parts of Eigen that have another licence.
set_source_files_properties(src/strategies/gaussian_process.cpp PROPERTIES COMPILE_DEFINITIONS EIGEN_MPL2_ONLY)
warptune_embed(warptune_autotune ${CMAKE_CURRENT_SOURCE_DIR}/src/trial/checking.cu ${CMAKE_CURRENT_SOURCE_DIR}/src/trial/timing.cu)
