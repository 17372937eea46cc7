cmake_minimum_required(VERSION 3.25)
project(softmax LANGUAGES CXX)
find_package(warptune REQUIRED)

add_executable(softmax softmax.cpp)
target_link_libraries(softmax PRIVATE warptune::warptune)
warptune_embed_bundle(softmax softmax_bundle ${BUNDLE})
