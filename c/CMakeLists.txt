# A library of its own, so that its name stays while that of the C++ one changes with each minor release.
add_library(warptune-c SHARED interface.cpp)
add_library(warptune::c ALIAS warptune-c)
target_link_libraries(warptune-c PRIVATE warptune Boost::headers)
target_compile_definitions(warptune-c PRIVATE WARPTUNE_VERSION="${PROJECT_VERSION}")
target_include_directories(warptune-c PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_include_directories(warptune-c SYSTEM PUBLIC $<BUILD_INTERFACE:${DLPACK_INCLUDE_DIR}>
                                                    $<INSTALL_INTERFACE:include/warptune/third_party>)
target_link_options(warptune-c PRIVATE LINKER:--no-undefined,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(warptune-c PROPERTIES SOVERSION 1 EXPORT_NAME c)
