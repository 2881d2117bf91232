// How the entry library gets the probe's NVTX functions.
#pragma once

namespace kernwire::probe {

// The module number that we use for NVTX's payload extension, beside NVTX's own modules. Its
// function ids are that extension's slots.
constexpr unsigned kPayloadModule = 0;

}  // namespace kernwire::probe

// The function for one of NVTX's callback ids, or null if the probe has none.
extern "C" void* KernwireNvtxFunction(unsigned module, unsigned id);
