include(${CMAKE_CURRENT_LIST_DIR}/warptuneTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/EmbedBundle.cmake)
set(warptune_runtime_FOUND TRUE)
include(${CMAKE_CURRENT_LIST_DIR}/warptuneTuningTargets.cmake OPTIONAL RESULT_VARIABLE warptune_tuning_FOUND)

foreach(warptune_component IN LISTS warptune_FIND_COMPONENTS)
  if(warptune_FIND_REQUIRED_${warptune_component} AND NOT warptune_${warptune_component}_FOUND)
    set(warptune_FOUND FALSE)
    set(warptune_NOT_FOUND_MESSAGE
        "This install has no component '${warptune_component}'. A whole one has 'runtime' and 'tuning'.")
  endif()
endforeach()
unset(warptune_component)
