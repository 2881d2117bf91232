# Builds ordinary CUDA programs into the build folder that mirrors the caller's.
include_guard(GLOBAL)

if(NOT KERNWIRE_NVCC)
  message(FATAL_ERROR "nvcc was not found. Run scripts/setup, or set CUDA_HOME.")
endif()

file(REAL_PATH ${KERNWIRE_NVCC} nvcc_path)
cmake_path(GET nvcc_path PARENT_PATH nvcc_folder)
set(toolkit_roots ${nvcc_folder}/.. ${KERNWIRE_CUDA_INCLUDE}/..)
find_library(KERNWIRE_CUDART cudart HINTS ${toolkit_roots} PATH_SUFFIXES lib64 lib REQUIRED)
find_library(KERNWIRE_CUDA_STUB cuda HINTS ${toolkit_roots} PATH_SUFFIXES lib64/stubs lib/stubs REQUIRED)

# NAME.cu, on the shared CUDA runtime. nvcc only compiles it, so that it is linked as portably as
# the other programs. Its RUNPATH gives way to LD_LIBRARY_PATH, and finds a runtime packed beside it.
function(add_runtime_api_program name)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.cu.o)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH repository)
  list(TRANSFORM KERNWIRE_CUDA_INCLUDES PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(OUTPUT ${object}
    COMMAND ${KERNWIRE_NVCC} -std=c++17 -O2 -Xcompiler -fPIC -I${repository} ${includes}
            -gencode arch=compute_75,code=compute_75
            -gencode arch=compute_80,code=sm_80
            -gencode arch=compute_90,code=sm_90
            -MD -MF ${object}.d -c ${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d
    COMMENT "Compiling CUDA program ${name}"
    VERBATIM)
  add_executable(cuda_program_${name} ${object})
  target_link_libraries(cuda_program_${name} PRIVATE ${KERNWIRE_CUDART} ${CMAKE_DL_LIBS})
  target_link_options(cuda_program_${name} PRIVATE LINKER:--enable-new-dtags)
  set_target_properties(cuda_program_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} LINKER_LANGUAGE CXX
    BUILD_RPATH $ORIGIN)
endfunction()

# NAME.cc, on the driver API. It has no run path, which would lead to the stub it is linked with.
function(add_driver_api_program name)
  add_executable(cuda_program_${name} ${name}.cc)
  target_link_libraries(cuda_program_${name} PRIVATE kernwire_cuda_headers ${KERNWIRE_CUDA_STUB})
  set_target_properties(cuda_program_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} SKIP_BUILD_RPATH ON)
endfunction()
