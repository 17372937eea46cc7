# These see only the public headers.
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_library(warptune_kernels OBJECT ${sources})
warptune_compile_together(warptune_kernels)
target_include_directories(warptune_kernels PRIVATE ${public_include_dirs})
target_link_libraries(warptune_kernels PRIVATE Boost::headers)

function(copy_to_data from to)
  file(GLOB_RECURSE names RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/${from} CONFIGURE_DEPENDS ${from}/*)
  foreach(name IN LISTS names)
    configure_file(${from}/${name} ${PROJECT_BINARY_DIR}/share/warptune/${to}/${name} COPYONLY)
  endforeach()
endfunction()
copy_to_data(device kernels)
# The compiler searches this folder for every source.
copy_to_data(library include)
