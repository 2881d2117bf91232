# Each is NAME.cc, which defines make_NAME. Those that want the same callback get it in this order.
set(instruments
  stacks
  counters
  launch_watch
  contexts
  capture_range
  context_end_flush
)

foreach(name IN LISTS instruments)
  target_sources(kernwire_probe PRIVATE ${name}.cc)
endforeach()
list(TRANSFORM instruments PREPEND make_ OUTPUT_VARIABLE makers)
list(JOIN makers , makers)
set_source_files_properties(instrument.cc TARGET_DIRECTORY kernwire_probe
  PROPERTIES COMPILE_DEFINITIONS KERNWIRE_INSTRUMENTS=${makers})

target_sources(kernwire_probe PRIVATE
  dispatcher.cc instrument.cc counters/launch_call.cc counters/launch_meter.cc
  counters/memory_sharing.cc counters/range_profiler.cc counters/split_schedule.cc
  stacks/autograd.cc stacks/loader.cc stacks/native_stack.cc stacks/python.cc stacks/python_stack.cc
  stacks/stack_sender.cc)
