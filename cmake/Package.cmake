include(CMakePackageConfigHelpers)

install(TARGETS warptune EXPORT warptune LIBRARY DESTINATION lib)
foreach(folder IN LISTS public_include_dirs)
  install(DIRECTORY ${folder}/warptune DESTINATION include)
endforeach()
install(EXPORT warptune NAMESPACE warptune:: FILE warptuneTargets.cmake DESTINATION lib/cmake/warptune)
write_basic_package_version_file(warptuneConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/warptuneConfig.cmake cmake/EmbedBundle.cmake
              ${PROJECT_BINARY_DIR}/warptuneConfigVersion.cmake DESTINATION lib/cmake/warptune)
# The build tree serves find_package too.
export(EXPORT warptune NAMESPACE warptune:: FILE ${PROJECT_BINARY_DIR}/lib/cmake/warptune/warptuneTargets.cmake)
foreach(name warptuneConfig.cmake EmbedBundle.cmake)
  configure_file(cmake/${name} lib/cmake/warptune/${name} COPYONLY)
endforeach()
install(FILES README.md DESTINATION share/doc/warptune)
install(DIRECTORY docs DESTINATION share/doc/warptune)

set(CPACK_GENERATOR TXZ)
set(CPACK_PACKAGE_FILE_NAME warptune-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_THREADS 0)
include(CPack)
