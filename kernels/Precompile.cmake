# Compiles the shipped kernels' pretuned winners with this build's own command. A line is a kernel, the share of a shape's
# speed that may be lost until the rest has been compiled in the background, and defines. Rarer forms get fewer variants.
set(forms
    "gemm 0"
    "gemm 0.03 BIAS=1"
    "gemm 0.03 TYPE=f16"
    "gemm 0.08 TYPE=f16 BIAS=1"
    "gemm 0.2 TRANSPOSE_B=1"
    "gemm 0.2 ACTIVATION=silu GATED=1"
    "gemm 0.2 SCALED=1"
    "gemm 0.3 OUT_TYPE=f32"
    "gemm 0.3 ACTIVATION=gelu BIAS=1"
    "gemm_fp8 0"
    "gemm_fp8 0.05 TRANSPOSE_A_SCALES=1"
    "attention 0"
    "attention 0.05 TYPE=f16"
    "rms_norm 0"
    "rms_norm 0.2 TYPE=f16"
    "layer_norm 0.03"
    "layer_norm 0.2 TYPE=f16"
    "softmax 0.03"
    "softmax 0.2 TYPE=f16"
    "cross_entropy 0.03"
    "cross_entropy 0.2 TYPE=f16")

set(WARPTUNE_PRECOMPILE_CACHE ${PROJECT_BINARY_DIR}/kernel-cache CACHE PATH "The cache that precompiling goes through")
cmake_path(GET CUDA_INCLUDE_DIR PARENT_PATH toolkit)
if(NOT EXISTS ${toolkit}/bin/ptxas OR NOT EXISTS ${toolkit}/nvvm/libdevice)
  message(STATUS "No ptxas or libdevice in ${toolkit}, so the shipped kernels are compiled at their first calls")
  return()
endif()

set(kernels_dir ${PROJECT_BINARY_DIR}/share/warptune/kernels)
file(GLOB times RELATIVE ${kernels_dir} ${kernels_dir}/pretuned/*/*.json)
set(commands "")
foreach(file IN LISTS times)
  cmake_path(REMOVE_EXTENSION file OUTPUT_VARIABLE binaries)
  list(APPEND commands COMMAND ${CMAKE_COMMAND} -E rm -rf ${kernels_dir}/${binaries})
endforeach()
foreach(form IN LISTS forms)
  separate_arguments(form)
  list(POP_FRONT form kernel loss)
  list(TRANSFORM form PREPEND -D)
  list(APPEND commands COMMAND ${CMAKE_COMMAND} -E env CUDA_HOME=${toolkit} WARPTUNE_CACHE=${WARPTUNE_PRECOMPILE_CACHE}
       --unset=WARPTUNE_LINE_INFO --unset=WARPTUNE_KEEP $<TARGET_FILE:warptune_cli> precompile ${kernel} --max-loss ${loss} ${form})
endforeach()

file(GLOB_RECURSE kernel_sources ${CMAKE_CURRENT_LIST_DIR}/device/* ${CMAKE_CURRENT_LIST_DIR}/library/*
     ${PROJECT_SOURCE_DIR}/runtime/compiler/prelude/*)
add_custom_command(OUTPUT precompiled.stamp ${commands} COMMAND ${CMAKE_COMMAND} -E touch precompiled.stamp
                   DEPENDS warptune warptune_cli ${kernel_sources} ${PROJECT_BINARY_DIR}/libexec/warptune/warptune-compiler.sha256
                   COMMENT "Precompiling the shipped kernels" VERBATIM)
add_custom_target(warptune_precompiled ALL DEPENDS precompiled.stamp)
