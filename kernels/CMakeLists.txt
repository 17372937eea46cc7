# These see only the public headers.
add_library(warptune_kernels OBJECT src/gemm.cpp src/shipped.cpp)
target_include_directories(warptune_kernels PRIVATE ${public_include_dirs})
target_link_libraries(warptune_kernels PRIVATE Boost::headers)

file(GLOB device_files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/device CONFIGURE_DEPENDS device/*)
foreach(name IN LISTS device_files)
  configure_file(device/${name} ${PROJECT_BINARY_DIR}/share/warptune/kernels/${name} COPYONLY)
endforeach()
