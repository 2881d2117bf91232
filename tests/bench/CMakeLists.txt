add_executable(training_recording training_recording.cc training_job.cc)
target_link_libraries(training_recording PRIVATE kernwire_common)

add_executable(nvtx_cost nvtx_cost.cc)
target_link_libraries(nvtx_cost PRIVATE kernwire_cuda_headers ${CMAKE_DL_LIBS})

# The probe takes a loaded library of this name for the program's own CUPTI.
add_library(feeding_cupti SHARED feeding_cupti.cc)
set_target_properties(feeding_cupti PROPERTIES OUTPUT_NAME cupti SUFFIX .so.feeding)
target_link_libraries(feeding_cupti PUBLIC kernwire_cuda_headers)

function(kernwire_feeder name)
  add_executable(${name} ${name}.cc feed_buffers.cc feed_spies.cc ${ARGN})
  set_target_properties(${name} PROPERTIES ENABLE_EXPORTS ON)
  target_link_libraries(${name} PRIVATE feeding_cupti ${CMAKE_DL_LIBS})
endfunction()
kernwire_feeder(feed_trace feed_pattern.cc)
kernwire_feeder(feed_training training_job.cc)
