#include "server/engine/derive/deriver.h"

#include "common/os/error.h"

namespace kernwire::engine::derive {
namespace {

std::map<std::string, Deriver>& all() {
  static std::map<std::string, Deriver> derivers;
  return derivers;
}

}  // namespace

Deriver::Registration::Registration(Deriver deriver) {
  const std::string name = deriver.name;
  all().emplace(name, std::move(deriver));
}

const Deriver& Deriver::named(const std::string& name) {
  const auto found = all().find(name);
  if (found == all().end()) throw Error(ErrorCode::kInternal, "there is no summary " + name + ".");
  return found->second;
}

}  // namespace kernwire::engine::derive
