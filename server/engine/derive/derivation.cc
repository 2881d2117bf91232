#include "server/engine/derive/derivation.h"

#include <fmt/format.h>
#include <malloc.h>

#include "server/base/parallel.h"
#include "server/engine/derive/sessions.h"
#include "server/engine/derive/sql_tables.h"
#include "server/engine/derive/summary_tree.h"
#include "server/engine/derive/words.h"

namespace kernwire::engine::derive {
namespace {

// A thread holds a slice, and the pieces around it.
constexpr uint64_t kBytesForEachThread = 512 << 20;
constexpr uint64_t kCachedBytesForEachThread = 80 << 20;
constexpr size_t kManyTasks = 16;

const Filter kNoFilter;

// Work that nobody waits for leaves the other cores to the program.
bool gives_way(const internal::QueryJob& job) {
  return std::ranges::all_of(job.statements(), &internal::Statement::is_setup) &&
         job.sessions(0).state() == "running";
}

// `find` fills in the texts that come from records.
void settle(Summary& summary, bool is_exact, const std::function<void(Texts&)>& find) {
  for (Tally& tally : summary.tallies) {
    tally.settle(is_exact);
    for (size_t i = 0; i < tally.layout().columns.size(); ++i) {
      if (tally.layout().columns[i].type != Layout::Type::kText) continue;
      for (size_t row = 0, rows = tally.size(); row < rows; ++row)
        summary.texts.try_emplace(tally.row(row)[i]);
    }
  }
  summary.texts.erase(kNone);
  if (!summary.texts.empty()) find(summary.texts);
  for (const auto& [key, word] : words::all()) {
    if (summary.texts.contains(key)) summary.texts[key] = word;
  }
}

// One deriver's summary of a whole session. Thread-safe.
struct Total {
  Total(const SessionPieces& its_owner, const Deriver& its_deriver, const Filter& its_filter,
        bool will_be_read)
      : owner(its_owner),
        deriver(its_deriver),
        filter(its_filter),
        is_read(will_be_read),
        summary(its_deriver.layouts) {}

  // `is_filtered` says that it was made under the filter.
  void add(const Summary& more, bool is_filtered = false) {
    if (!is_read) return;
    const std::lock_guard lock(mutex);
    for (size_t i = 0; i < more.tallies.size(); ++i) {
      const bool by_session = deriver.layouts[i].rows == Layout::kBySession;
      summary.tallies[i].merge(more.tallies[i], [&](int64_t& process) {
        const bool is_chosen = is_filtered || filter.processes.has(process);
        if (by_session) process = kNone;
        return is_chosen;
      });
    }
    summary.texts.insert(more.texts.begin(), more.texts.end());
  }

  const SessionPieces& owner;
  const Deriver& deriver;
  const Filter& filter;
  const bool is_read;  // or else its parts are only to be kept
  Summary summary;
  std::mutex mutex;
};

struct Branch {
  Total& total;
  const Unit& unit;
  SummaryTree tree;
  std::vector<Interval> left;
};

}  // namespace

class Derivation::State {
 public:
  State(Database& database, const internal::QueryJob& job,
        const std::vector<internal::TableFile>& files, Reply reply)
      : database_(database),
        settings_(job.derivation()),
        reply_(std::move(reply)),
        threads_(std::clamp<uint64_t>(job.memory_bytes() / kBytesForEachThread, 1,
                                      gives_way(job) ? 1 : usable_cores())),
        sessions_(read_sessions(database, job, files)),
        shelf_(settings_.folder(),
               [this](const std::string& session, const std::string& name, std::string bytes) {
                 internal::EngineReply kept;
                 kept.mutable_kept()->set_session(session);
                 kept.mutable_kept()->set_name(name);
                 kept.mutable_kept()->set_bytes(std::move(bytes));
                 const std::lock_guard lock(reply_mutex_);
                 reply_(kept);
               }) {
    // Each slice needs the same memory, and to get it from the kernel again costs a third more.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 512 << 20);
    database.execute(
        "CREATE SCHEMA derived; CREATE TABLE derived.large_sessions (session VARCHAR)");
  }

  void run(const internal::Statement& statement) {
    if (statement.role() == internal::Statement::GIVEN)
      return givens_.read(database_, statement.name().substr(statement.name().find('.') + 1),
                          statement.sql());
    if (statement.role() == internal::Statement::FILTER) {
      filter_ = Filter::read(database_, statement.sql());
      return;
    }
    std::deque<Total> totals;
    std::string tables;
    const auto want = [&](const std::string& name, bool is_read) {
      if (!made_.insert(name).second) return;
      const Deriver& deriver = Deriver::named(name);
      if (is_read) tables += create_tables(deriver.layouts);
      for (const SessionPieces& session : sessions_)
        totals.emplace_back(
            session, deriver,
            deriver.of_slice != nullptr && deriver.follows_filter ? filter_ : kNoFilter, is_read);
    };
    for (const std::string& name : statement.summaries()) want(name, true);
    for (const std::string& name : statement.kept_only()) want(name, false);
    summarise_pieces(totals);
    summarise_slices(totals);
    // SQL has an allocator of its own.
    if (std::exchange(has_worked_, false)) malloc_trim(0);
    if (!tables.empty()) database_.execute(tables);
    for (; !totals.empty(); totals.pop_front()) {
      Total& total = totals.front();
      if (total.deriver.finish != nullptr)
        total.deriver.finish(total.summary, total.owner.session.is_exact);
      append_rows(database_, total.owner.session, total.summary);
    }
  }

 private:
  // Calls `work` with a connection and each number below `count`, and reports the progress.
  void work_through(size_t count, const std::function<void(Database&, size_t)>& work) {
    has_worked_ = has_worked_ || count > kManyTasks;
    size_t done = 0;
    // Neighbours read the same pieces, so each thread works through a run of them.
    const size_t run = (count + threads_ - 1) / threads_;
    server::in_parallel(run * threads_, threads_, [&](size_t turn) {
      const size_t number = turn % threads_ * run + turn / threads_;
      if (number >= count) return;
      Database connection = database_.connect();
      work(connection, number);
      const std::lock_guard lock(reply_mutex_);
      internal::EngineReply reply;
      reply.mutable_progress()->set_done(++done);
      reply.mutable_progress()->set_total(count);
      reply_(reply);
    });
  }

  uint64_t key_of_piece(const Total& total, const PieceFiles& piece,
                        const Footprint& footprint) const {
    const Session& session = total.owner.session;
    std::set<int64_t> processes;
    for (const auto& [process, rows] : piece.rows) processes.insert(process);
    const bool is_sample = total.deriver.depends_on_size && session.is_exact;
    return mix(mix(mix(session.stamp, static_cast<int64_t>(piece.stamp)), is_sample),
               static_cast<int64_t>(givens_.hash(session.id, footprint, processes)));
  }

  static std::string name_of(const Total& total, const PieceFiles& piece) {
    return fmt::format("{}.{}", total.deriver.name, *piece.segment);
  }

  Summary summarise(Database& connection, const Total& total, Piece& piece) {
    const Session& session = total.owner.session;
    Context context(connection, session, givens_);
    Summary summary(total.deriver.layouts);
    total.deriver.of_piece(context, piece, summary);
    settle(summary, session.is_exact, [&piece](Texts& texts) { piece.find_texts(texts); });
    if (piece.files().segment) {
      const uint64_t key = key_of_piece(total, piece.files(), context.footprint());
      shelf_.keep(session, name_of(total, piece.files()),
                  KeptSummary::serialise(key, context.footprint(), summary));
    }
    return summary;
  }

  void summarise_pieces(std::deque<Total>& totals) {
    std::map<const PieceFiles*, Summary> censuses;
    std::mutex mutex;
    const auto take = [&](Total& total, const PieceFiles& piece, Summary summary) {
      if (total.deriver.name != "census") return total.add(summary);
      const std::lock_guard lock(mutex);
      censuses.emplace(&piece, std::move(summary));
    };
    struct Need {
      Total& total;
      const PieceFiles& piece;
      bool is_met = false;
    };
    std::vector<Need> needs;
    for (Total& total : totals) {
      if (total.deriver.of_piece == nullptr) continue;
      for (const PieceFiles& piece : total.owner.pieces) needs.push_back({total, piece});
    }
    server::in_parallel(needs.size(), threads_, [&](size_t number) {
      auto& [total, piece, is_met] = needs[number];
      const auto kept =
          piece.segment ? shelf_.find(total.owner.session, name_of(total, piece)) : std::nullopt;
      is_met = kept && kept->key == key_of_piece(total, piece, kept->footprint);
      if (is_met && total.is_read) take(total, piece, kept->unpack(total.deriver.layouts));
    });
    std::vector<std::pair<const PieceFiles*, std::vector<Total*>>> left;
    std::map<const PieceFiles*, size_t> places;
    for (const auto& [total, piece, is_met] : needs) {
      if (is_met) continue;
      if (places.try_emplace(&piece, left.size()).second) left.emplace_back().first = &piece;
      left[places[&piece]].second.push_back(&total);
    }
    work_through(left.size(), [&](Database& connection, size_t number) {
      const std::shared_ptr<Piece> piece = pieces_.get(*left[number].first);
      for (Total* total : left[number].second)
        take(*total, piece->files(), summarise(connection, *total, *piece));
    });
    auto session = sessions_.begin();
    for (Total& total : totals) {
      if (total.deriver.name != "census") continue;
      for (PieceFiles& piece : session->pieces) {
        Summary& census = censuses.at(&piece);
        session->add_census(piece, census);
        census["record_times"] = Tally(census["record_times"].layout());
        total.add(census);
      }
      session->plan(settings_.most_exact_records());
      if (!session->session.is_exact)
        database_.execute(fmt::format("INSERT INTO derived.large_sessions VALUES ({})",
                                      sql_text(session->session.id)));
      ++session;
    }
  }

  static Summary summarise(Slice& slice, const Deriver& deriver) {
    slice.footprint() = {.chosen = slice.own()};
    // A process that has no records here yet may get some. A late range must spoil only the
    // summaries that read ranges, since it may span the whole session.
    slice.footprint().times[kTableOf<Work>] = slice.footprint().times[kTableOf<Call>] = slice.own();
    if (slice.processes().empty()) slice.footprint().times.fill(slice.own());
    Summary summary(deriver.layouts);
    deriver.of_slice(slice, summary);
    settle(summary, slice.session().is_exact, [&slice](Texts& texts) { slice.find_texts(texts); });
    return summary;
  }

  void summarise(Database& connection, const Interval& part, const std::vector<Branch*>& branches) {
    const Unit& unit = branches.front()->unit;
    std::optional<Slice> whole, filtered;
    for (Branch* branch : branches) {
      Total& total = branch->total;
      const bool could_use_whole = branch->tree.could_use_whole(part);
      if (could_use_whole || &total.filter == &kNoFilter || !filter_.is_given) {
        if (!whole) whole.emplace(connection, unit, givens_, pieces_, kNoFilter, part);
        const Summary summary = summarise(*whole, total.deriver);
        if (!could_use_whole || branch->tree.can_use(whole->footprint())) {
          if (could_use_whole) branch->tree.keep(part, whole->footprint(), summary);
          total.add(summary);
          continue;
        }
      }
      const Interval& window = filter_.window;
      const Interval own = part.from == kNone ? part
                                              : Interval{std::max(part.from, window.from),
                                                         std::min(part.to, window.to)};
      if (!filtered) filtered.emplace(connection, unit, givens_, pieces_, filter_, own);
      total.add(summarise(*filtered, total.deriver), true);
    }
  }

  void summarise_slices(std::deque<Total>& totals) {
    std::deque<Branch> branches;
    for (Total& total : totals) {
      if (total.deriver.of_slice == nullptr || (!total.is_read && total.owner.session.is_exact))
        continue;
      for (const Unit& unit : total.owner.units)
        branches.push_back(
            {total,
             unit,
             {unit, total.deriver, total.filter, givens_, shelf_, settings_.slice_records()}});
    }
    server::in_parallel(branches.size(), threads_, [&](size_t number) {
      Branch& branch = branches[number];
      std::function<void(const Summary&)> take;
      if (branch.total.is_read)
        take = [&branch](const Summary& summary) { branch.total.add(summary); };
      branch.left = branch.tree.gather(take);
    });
    std::map<std::tuple<const Unit*, int64_t, int64_t>, std::vector<Branch*>> by_slice;
    for (Branch& branch : branches) {
      for (const Interval& part : branch.left)
        by_slice[{&branch.unit, part.from, part.to}].push_back(&branch);
    }
    const std::vector<decltype(by_slice)::value_type> slices(by_slice.begin(), by_slice.end());
    work_through(slices.size(), [&](Database& connection, size_t number) {
      const auto& [key, wanting] = slices[number];
      summarise(connection, {std::get<1>(key), std::get<2>(key)}, wanting);
    });
  }

  Database& database_;
  const internal::DerivationSettings settings_;
  const Reply reply_;
  std::mutex reply_mutex_;
  const size_t threads_;
  std::deque<SessionPieces> sessions_;
  const Shelf shelf_;
  Givens givens_;
  Filter filter_;
  PieceCache pieces_{threads_ * kCachedBytesForEachThread};
  std::set<std::string> made_;
  bool has_worked_ = false;
};

Derivation::Derivation(Database& database, const internal::QueryJob& job,
                       const std::vector<internal::TableFile>& files, Reply reply)
    : state_(std::make_unique<State>(database, job, files, std::move(reply))) {}

Derivation::~Derivation() = default;

void Derivation::run(const internal::Statement& statement) {
  state_->run(statement);
}

}  // namespace kernwire::engine::derive
