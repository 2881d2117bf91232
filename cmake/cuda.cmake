# Finds the CUDA toolkit. The product needs only its headers: no program links against CUDA.
#
#   KERNWIRE_NVCC            the compiler for the examples
#   KERNWIRE_CUDA_INCLUDES   the folders of cuda.h, cupti.h and nvtx3/
#   kernwire_cuda_headers    an interface target with those folders

set(_cuda_roots $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda)
# scripts/setup fills .deps/cuda only where the machine's own toolkit lacks something.
if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/../.deps/cuda)
  get_filename_component(_cuda_roots ${CMAKE_CURRENT_LIST_DIR}/../.deps/cuda ABSOLUTE)
endif()
set(_cuda_suffixes include extras/CUPTI/include targets/x86_64-linux/include targets/sbsa-linux/include)

find_program(KERNWIRE_NVCC nvcc HINTS ${_cuda_roots} PATH_SUFFIXES bin)
find_path(KERNWIRE_CUDA_INCLUDE cuda.h HINTS ${_cuda_roots} PATH_SUFFIXES ${_cuda_suffixes})
find_path(KERNWIRE_CUPTI_INCLUDE cupti.h HINTS ${_cuda_roots} PATH_SUFFIXES ${_cuda_suffixes})
find_path(KERNWIRE_NVTX_INCLUDE nvtx3/nvToolsExt.h HINTS ${_cuda_roots} PATH_SUFFIXES ${_cuda_suffixes})
if(NOT KERNWIRE_CUDA_INCLUDE OR NOT KERNWIRE_CUPTI_INCLUDE OR NOT KERNWIRE_NVTX_INCLUDE)
  message(FATAL_ERROR "The CUDA, CUPTI and NVTX headers were not found. Run scripts/setup, or set CUDA_HOME.")
endif()

set(KERNWIRE_CUDA_INCLUDES ${KERNWIRE_CUDA_INCLUDE} ${KERNWIRE_CUPTI_INCLUDE} ${KERNWIRE_NVTX_INCLUDE})
list(REMOVE_DUPLICATES KERNWIRE_CUDA_INCLUDES)
add_library(kernwire_cuda_headers INTERFACE)
target_include_directories(kernwire_cuda_headers SYSTEM INTERFACE ${KERNWIRE_CUDA_INCLUDES})
