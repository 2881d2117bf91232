#include "agent/probe/instruments/instrument.h"

namespace kernwire::probe {

// CMakeLists.txt gives their names, with commas between them.
MakeInstrument KERNWIRE_INSTRUMENTS;

std::vector<std::unique_ptr<Instrument>> make_instruments(const ProbeParts& parts) {
  std::vector<std::unique_ptr<Instrument>> instruments;
  for (MakeInstrument* make : {KERNWIRE_INSTRUMENTS}) {
    if (auto instrument = make(parts)) instruments.push_back(std::move(instrument));
  }
  return instruments;
}

}  // namespace kernwire::probe
