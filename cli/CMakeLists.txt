add_executable(warptune_cli cache_command.cpp compile_command.cpp doctor_command.cpp inputs.cpp main.cpp
                            progress_bar.cpp report.cpp simulate_command.cpp tune_command.cpp)
target_include_directories(warptune_cli SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
target_link_libraries(warptune_cli PRIVATE warptune fmt::fmt-header-only nlohmann_json::nlohmann_json)
target_compile_options(warptune_cli PRIVATE -O1)
set_target_properties(warptune_cli PROPERTIES OUTPUT_NAME warptune)
install(TARGETS warptune_cli)
