find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

# Our warnings are for our code, not for nanobind's.
get_directory_property(own_options COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_core STABLE_ABI NB_DOMAIN warptune NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_compile_options(_core PRIVATE ${own_options})
# For the table of options, which needs only the public headers.
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/autotune/src)
# Distributions' dlpack.h is too old for the exchange interface. Its makers publish it in this wheel.
find_path(RECENT_DLPACK_INCLUDE_DIR dlpack/dlpack.h PATHS ${CMAKE_PREFIX_PATH} PATH_SUFFIXES tvm_ffi/3rdparty/dlpack/include NO_DEFAULT_PATH REQUIRED)
target_include_directories(_core SYSTEM PRIVATE ${RECENT_DLPACK_INCLUDE_DIR})
target_link_libraries(_core PRIVATE warptune)
warptune_compile_together(_core)
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
install(TARGETS _core LIBRARY DESTINATION . COMPONENT python)
