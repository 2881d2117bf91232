#pragma once

namespace kernwire {

// When this agent is the first of a launch, this label's value becomes MASTER_ADDR. An agent sets
// it to its own address, unless --label has set it.
constexpr const char* kMasterAddressLabel = "master_addr";

}  // namespace kernwire
