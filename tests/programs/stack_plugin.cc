// Built several times, with the same code but another name for FUNCTION.

namespace {

volatile int calls = 0;

[[gnu::noinline]] void FUNCTION(void (*launch)(unsigned), unsigned tag) {
  launch(tag);
  calls = calls + 1;
}

}  // namespace

extern "C" void run_plugin(void (*launch)(unsigned), unsigned tag) {
  FUNCTION(launch, tag);
  calls = calls + 1;
}
