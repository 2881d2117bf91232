#include "common/cuda/counter_names.h"

#include <algorithm>
#include <cmath>

#include "common/text/text.h"

namespace kernwire {
namespace {

using Term = CounterRecipe::Term;
using Terms = std::vector<Term>;
using Recipes = std::vector<CounterRecipe>;
using enum CounterRecipe::Combine;

constexpr const char* kShareOfPeak = ".avg.pct_of_peak_sustained_elapsed";
constexpr const char* kOccupancy = "sm__warps_active.avg.pct_of_peak_sustained_active";
constexpr const char* kActiveThreads = "smsp__thread_inst_executed_per_inst_executed.ratio";
constexpr const char* kBankConflicts = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum";
constexpr const char* kUniformBranches = "smsp__sass_average_branch_targets_threads_uniform.pct";
constexpr const char* kDivergentBranches = "smsp__sass_branch_targets_threads_divergent.sum";
constexpr const char* kSmClock = "sm__cycles_elapsed.avg.per_second";

// In these, `op` is "ld" or "st".
std::string global_requests(const std::string& op) {
  return "l1tex__t_requests_pipe_lsu_mem_global_op_" + op + ".sum";
}
std::string global_sectors(const std::string& op) {
  return "l1tex__t_sectors_pipe_lsu_mem_global_op_" + op + ".sum";
}
std::string used_share_of_sector(const std::string& op) {
  return "smsp__sass_average_data_bytes_per_sector_mem_global_op_" + op + ".pct";
}

std::string share_of_peak(const std::string& metric) {
  return metric + kShareOfPeak;
}

Terms times(double factor, const std::string& metric) {
  return {{factor, {metric}}};
}

Terms just(const std::string& metric) {
  return times(1, metric);
}

void add_memory_access(Recipes& recipes, const std::string& op, const std::string& verb) {
  const std::string sectors = global_sectors(op);
  const std::string used = used_share_of_sector(op);
  const std::string cache = "l1tex__t_sectors_pipe_lsu_mem_local_op_" + op + "_lookup_";
  const char* in_sectors =
      "counts 32-byte sectors, where the legacy counter counted 128-byte lines";
  recipes.insert(
      recipes.end(),
      {{"g" + op + "_request", "Global " + verb + " requests, one for each warp",
        just(global_requests(op))},
       {"g" + op + "_coherent",
        "Coalesced global " + verb + "s",
        {{0.01, {sectors, used}}},
        "has no true equivalent, and is the sectors moved times the share of their bytes that "
        "was used"},
       {"g" + op + "_incoherent",
        "Uncoalesced global " + verb + "s",
        {{1, {sectors}}, {-0.01, {sectors, used}}},
        "has no true equivalent, and is the sectors moved times the share of their bytes that "
        "was not used"},
       {"g" + op + "_transactions", "32-byte sectors of global " + verb + "s", just(sectors)},
       {"g" + op + "_transactions_per_request", "Sectors for each global " + verb + " request",
        just("l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_" + op + ".ratio")},
       {"g" + op + "_throughput", "Bytes a second of global " + verb + "s",
        just("l1tex__t_bytes_pipe_lsu_mem_global_op_" + op + ".sum.per_second")},
       {"shared_" + verb + "_transactions", "Passes of shared memory for " + verb + "s",
        just("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_" + op + ".sum")},
       {"shared_" + op + "_bank_conflict", "Bank conflicts of shared " + verb + "s",
        just("l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_" + op + ".sum")},
       {"g" + op + "_efficiency", "Percentage of the bytes of global " + verb + "s that was used",
        just(used)},
       {"local_" + verb, "Warp instructions that " + verb + " local memory",
        just("smsp__inst_executed_op_local_" + op + ".sum")},
       {"shared_" + verb, "Warp instructions that " + verb + " shared memory",
        just("smsp__inst_executed_op_shared_" + op + ".sum")},
       {"l1_local_" + verb + "_hit", "Local " + verb + "s that hit in L1", just(cache + "hit.sum"),
        in_sectors},
       {"l1_local_" + verb + "_miss", "Local " + verb + "s that missed in L1",
        just(cache + "miss.sum"), in_sectors}});
  if (op != "ld") return;
  const std::string global = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld_lookup_";
  recipes.push_back(
      {"l1_global_load_hit", "Global loads that hit in L1", just(global + "hit.sum"), in_sectors});
  recipes.push_back({"l1_global_load_miss", "Global loads that missed in L1",
                     just(global + "miss.sum"), in_sectors});
}

Recipes execution_counters() {
  const char* conflicts = "counts the extra passes that shared memory's bank conflicts cost";
  const std::string texture = "l1tex__t_sectors_pipe_tex_lookup_";
  return {
      {"cta_launched", "Blocks launched", just("sm__ctas_launched.sum")},
      {"sm_cta_launched", "Blocks launched", just("sm__ctas_launched.sum")},
      {"warps_launched", "Warps launched", just("sm__warps_launched.sum")},
      {"threads_launched", "Threads launched", just("sm__threads_launched.sum")},
      {"instructions", "Warp instructions executed", just("smsp__inst_executed.sum")},
      {"inst_executed", "Warp instructions executed", just("smsp__inst_executed.sum")},
      {"inst_issued", "Warp instructions issued", just("smsp__inst_issued.sum")},
      {"thread_inst_executed", "Thread instructions executed",
       just("smsp__thread_inst_executed.sum")},
      {"active_cycles", "Cycles in which a multiprocessor had a warp",
       just("sm__cycles_active.sum")},
      {"active_warps", "Resident warps, summed over cycles", just("sm__warps_active.sum")},
      {"branch", "Branch instructions executed", just("smsp__inst_executed_op_branch.sum"),
       "also counts calls, returns and exits"},
      {"divergent_branch", "Branches at which a warp's threads diverged", just(kDivergentBranches),
       "counts divergent branch targets"},
      {"warp_serialize", "Shared memory bank conflicts", just(kBankConflicts),
       std::string(conflicts) + ", and nothing for constant memory"},
      {"l1_shared_bank_conflict", "Shared memory bank conflicts", just(kBankConflicts), conflicts},
      {"tex_cache_hit", "Texture cache hits", just(texture + "hit.sum"), "counts 32-byte sectors"},
      {"tex_cache_miss", "Texture cache misses", just(texture + "miss.sum"),
       "counts 32-byte sectors"},
      {"achieved_occupancy", "Resident warps as a share of the maximum, from 0 to 1",
       times(0.01, kOccupancy)},
      {"sm_efficiency", "Percentage of the time that a multiprocessor had a warp",
       just(share_of_peak("sm__cycles_active"))},
      {"ipc", "Warp instructions for each active cycle of a multiprocessor",
       just("sm__inst_executed.avg.per_cycle_active")},
      {"inst_per_warp", "Instructions that a warp executed",
       just("smsp__average_inst_executed_per_warp.ratio")},
      {"issue_slot_utilization", "Percentage of issue slots that were used",
       just("smsp__issue_active.avg.pct_of_peak_sustained_active")},
      {"branch_efficiency", "Percentage of branches that did not diverge", just(kUniformBranches)},
      {"warp_execution_efficiency", "Percentage of a warp's threads that were active",
       times(100.0 / 32, kActiveThreads)}};
}

void add_dram_traffic(Recipes& recipes, const std::string& way) {
  const auto add = [&](const std::string& name, const std::string& what, const std::string& unit,
                       const std::string& suffix) {
    recipes.push_back({.name = "dram_" + way + name,
                       .description = what + " of DRAM " + way + "s",
                       .terms = {{1, {"dram__" + unit + "_" + way + suffix}},
                                 {1, {"dram__" + unit + "_op_" + way + suffix}}},
                       .combine = kFirstPresent});
  };
  add("_bytes", "Bytes", "bytes", ".sum");
  add("_throughput", "Bytes a second", "bytes", ".sum.per_second");
  add("_transactions", "32-byte sectors", "sectors", ".sum");
}

void add_stall(Recipes& recipes, const std::string& name, const std::string& cause,
               const std::vector<std::string>& reasons) {
  Terms terms;
  for (const std::string& reason : reasons) {
    terms.push_back({1, {"smsp__warp_issue_stalled_" + reason + "_per_warp_active.pct"}});
  }
  recipes.push_back(
      {"stall_" + name, "Percentage of warps' time spent waiting for " + cause, terms,
       "is a share of all of a warp's time, where the legacy counter was a share of its stalls"});
}

// A fused multiply-add is two operations, and a half-precision instruction works on two values.
void add_arithmetic(Recipes& recipes, const std::string& suffix, const std::string& letter,
                    const std::string& precision, double lanes) {
  const auto executed = [&](const std::string& op) {
    return "_sass_thread_inst_executed_op_" + letter + op + "_pred_on.sum";
  };
  recipes.push_back({"flop_count_" + suffix,
                     precision + "-precision operations, outside the tensor cores",
                     {{lanes, {"smsp_" + executed("add")}},
                      {lanes, {"smsp_" + executed("mul")}},
                      {2 * lanes, {"smsp_" + executed("fma")}}}});
  recipes.push_back(
      {.name = "peak_flops_" + suffix,
       .description = precision + "-precision operations a second, at most, at the measured clock",
       .terms = {{2 * lanes, {"sm_" + executed("fma") + ".peak_sustained", kSmClock}}},
       .is_legacy = false});
}

void add_roofs(Recipes& recipes) {
  const std::string tensor = "sm__ops_path_tensor_src_";
  Terms operations;
  // No chip has two of these that overlap.
  for (const char* types : {"fp64", "tf32_dst_fp32", "bf16_dst_fp32", "fp16", "fp16_dst_fp16",
                            "fp16_dst_fp32", "fp16_bf16_tf32_dst_fp32", "fp8", "fp8_dst_fp16",
                            "fp8_dst_fp32", "fp4_fp6_fp8_dst_fp16", "fp4_fp6_fp8_dst_fp32"}) {
    operations.push_back({1, {tensor + types + ".sum"}});
  }
  Terms peaks;
  // The fastest kind of instruction comes first.
  for (const std::string path : {"op_utchmma_src", "op_hgmma_src", "op_hmma_src", "src"}) {
    const std::string dense = "sm__ops_path_tensor_" + path + "_bf16_dst_fp32_sparsity_off";
    peaks.push_back({1, {dense + ".sum.peak_sustained", kSmClock}});
  }
  recipes.insert(recipes.end(),
                 {{"flop_count_tensor", "Floating-point operations of the tensor cores", operations,
                   "", kSumOfPresent, false},
                  {"peak_flops_tensor",
                   "Dense bfloat16 tensor operations a second, at most, at the measured clock",
                   peaks, "", kFirstPresent, false},
                  {"peak_dram_bytes_per_second",
                   "DRAM's bandwidth at the measured clock",
                   {{1, {"dram__bytes.sum.peak_sustained", "dram__cycles_elapsed.avg.per_second"}}},
                   "",
                   kSumOfAll,
                   false}});
}

CounterSet overview_and(std::string name, std::string description,
                        const std::vector<std::string>& more) {
  // Hardly any other metric fits in the same pass on every chip.
  CounterSet set{std::move(name),
                 std::move(description),
                 {"sm__ctas_launched.sum", "smsp__inst_executed.sum", kOccupancy, kActiveThreads,
                  share_of_peak("sm__cycles_active"), share_of_peak("sm__issue_active"),
                  share_of_peak("sm__pipe_tensor_cycles_active"), share_of_peak("lts__t_sectors"),
                  share_of_peak("dram__throughput"), "dram__bytes.sum"}};
  set.members.insert(set.members.end(), more.begin(), more.end());
  return set;
}

template <typename Named>
const Named* find_named(const std::vector<Named>& all, std::string_view name) {
  const auto found = std::ranges::find(all, name, &Named::name);
  return found == all.end() ? nullptr : &*found;
}

std::vector<const Term*> usable_terms(const CounterRecipe& recipe,
                                      const std::function<bool(const std::string&)>& is_present) {
  std::vector<const Term*> usable;
  for (const Term& term : recipe.terms) {
    if (std::ranges::all_of(term.metrics, is_present)) {
      usable.push_back(&term);
      if (recipe.combine == kFirstPresent) break;
    } else if (recipe.combine == kSumOfAll) {
      return {};
    }
  }
  return usable;
}

}  // namespace

std::vector<std::string> CounterRecipe::inputs(
    const std::function<bool(const std::string&)>& chip_has) const {
  std::vector<std::string> metrics;
  for (const Term* term : usable_terms(*this, chip_has)) {
    for (const std::string& metric : term->metrics) {
      if (std::ranges::count(metrics, metric) == 0) metrics.push_back(metric);
    }
  }
  return metrics;
}

std::optional<double> CounterRecipe::evaluate(const Lookup& value_of) const {
  const auto usable =
      usable_terms(*this, [&](const std::string& metric) { return value_of(metric).has_value(); });
  if (usable.empty()) return std::nullopt;
  double sum = 0;
  for (const Term* term : usable) {
    double product = term->factor;
    for (const std::string& metric : term->metrics) {
      // A share of zero sectors may be undefined, but zero sectors times that share is still 0.
      if (product != 0) product *= *value_of(metric);
    }
    sum += product;
  }
  // The estimates stand in for whole counts.
  const bool is_count = usable.front()->metrics.front().ends_with(".sum");
  return is_count && !approximation.empty() ? std::round(sum) + 0.0 : sum;
}

const std::vector<CounterSet>& counter_sets() {
  static const std::vector<CounterSet> kSets = {
      overview_and("overview",
                   "Whether memory, compute or latency limits a kernel, in one pass from Ampere on",
                   {}),
      overview_and("memory", "The overview, and caches, coalescing, bank conflicts and spills",
                   {share_of_peak("l1tex__throughput"), share_of_peak("lts__throughput"),
                    "l1tex__t_sector_hit_rate.pct", "lts__t_sector_hit_rate.pct",
                    global_requests("ld"), global_requests("st"), global_sectors("ld"),
                    global_sectors("st"), used_share_of_sector("ld"), used_share_of_sector("st"),
                    kBankConflicts, "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
                    "smsp__inst_executed_op_local_ld.sum", "smsp__inst_executed_op_local_st.sum"}),
      overview_and(
          "branching", "The overview, and branches and their divergence",
          {"smsp__inst_executed_op_branch.sum", "smsp__sass_branch_targets.sum", kDivergentBranches,
           kUniformBranches, "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio"}),
      overview_and("roofline", "The overview, and operations by precision with the chip's peaks",
                   {share_of_peak("sm__throughput"), "flop_count_sp", "flop_count_dp",
                    "flop_count_hp", "flop_count_tensor", "peak_flops_sp", "peak_flops_dp",
                    "peak_flops_hp", "peak_flops_tensor", "peak_dram_bytes_per_second"})};
  return kSets;
}

const std::vector<CounterRecipe>& counter_recipes() {
  static const Recipes kRecipes = [] {
    Recipes recipes = execution_counters();
    add_memory_access(recipes, "ld", "load");
    add_memory_access(recipes, "st", "store");
    add_dram_traffic(recipes, "read");
    add_dram_traffic(recipes, "write");
    add_stall(recipes, "memory_dependency", "memory", {"long_scoreboard"});
    add_stall(recipes, "exec_dependency", "an earlier result", {"short_scoreboard", "wait"});
    add_stall(recipes, "inst_fetch", "an instruction", {"no_instruction"});
    add_stall(recipes, "sync", "a barrier", {"barrier", "membar"});
    add_stall(recipes, "not_selected", "other warps to issue", {"not_selected"});
    add_arithmetic(recipes, "sp", "f", "Single", 1);
    add_arithmetic(recipes, "dp", "d", "Double", 1);
    add_arithmetic(recipes, "hp", "h", "Half", 2);
    add_roofs(recipes);
    return recipes;
  }();
  return kRecipes;
}

const CounterSet* find_counter_set(std::string_view name) {
  return find_named(counter_sets(), name);
}

const CounterRecipe* find_counter_recipe(std::string_view name) {
  return find_named(counter_recipes(), name);
}

CounterRecipe recipe_for(const std::string& name) {
  if (const CounterRecipe* known = find_counter_recipe(name)) return *known;
  return {.name = name, .terms = just(name), .is_legacy = false};
}

std::vector<std::string> legacy_counter_names() {
  std::vector<std::string> names;
  for (const CounterRecipe& recipe : counter_recipes()) {
    if (recipe.is_legacy) names.push_back(recipe.name);
  }
  return names;
}

std::vector<std::string> split_counter_list(std::string list) {
  std::ranges::replace_if(list, [](char c) { return trim({&c, 1}).empty(); }, ',');
  return split(list, ',');
}

}  // namespace kernwire
