# Writes simulated_gpu_names.inc: tables of enumerator names from the toolkit's headers, so that
# the stand-ins need no real library at run time.

# Appends to `names` a table of the enumerators PREFIX + PATTERN in HEADER, without PREFIX.
function(simulated_gpu_name_table table header prefix pattern)
  set(enumerator "^[ \t]*${prefix}(${pattern})[ \t]*=[ \t]*([0-9]+)[ \t]*(,|$)")
  file(STRINGS ${header} lines REGEX "${enumerator}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  string(APPEND names "constexpr Name ${table}[] = {\n")
  foreach(line IN LISTS lines)
    if(line MATCHES "${enumerator}" AND NOT CMAKE_MATCH_1 STREQUAL "SIZE")
      string(APPEND names "    {${CMAKE_MATCH_2}, \"${CMAKE_MATCH_1}\"},\n")
    endif()
  endforeach()
  set(names "${names}};\n" PARENT_SCOPE)
endfunction()

set(names "")
set(word "[A-Za-z0-9_]+")
simulated_gpu_name_table(kDriverCalls ${KERNWIRE_CUPTI_INCLUDE}/cupti_driver_cbid.h
  CUPTI_DRIVER_TRACE_CBID_ ${word})
simulated_gpu_name_table(kRuntimeCalls ${KERNWIRE_CUPTI_INCLUDE}/cupti_runtime_cbid.h
  CUPTI_RUNTIME_TRACE_CBID_ ${word})
simulated_gpu_name_table(kCuptiResults ${KERNWIRE_CUPTI_INCLUDE}/cupti_result.h "" CUPTI_${word})
simulated_gpu_name_table(kDriverResults ${KERNWIRE_CUDA_INCLUDE}/cuda.h ""
  "CUDA_SUCCESS|CUDA_ERROR_${word}")
simulated_gpu_name_table(kRuntimeResults ${KERNWIRE_CUDA_INCLUDE}/driver_types.h ""
  "cudaSuccess|cudaError${word}")
file(CONFIGURE OUTPUT generated/simulated_gpu_names.inc CONTENT "${names}")
