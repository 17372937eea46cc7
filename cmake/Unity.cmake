# Most of a file's compile time goes into the headers and templates that it shares with its neighbours, so the sources of
# each folder are compiled as one. With WARPTUNE_UNITY=target, those of a whole target are, unless it says BY_FOLDER.
# Their private names must therefore differ. A file with options of its own stays apart.
function(warptune_compile_together target)
  if(NOT WARPTUNE_UNITY)
    return()
  endif()
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    if(WARPTUNE_UNITY STREQUAL "target" AND NOT BY_FOLDER IN_LIST ARGN)
      set(group all)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes each included source for a header, where types of an unnamed namespace would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  # They are included by absolute paths, which would keep ccache from serving another checkout.
  target_compile_options(${target} PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
endfunction()
