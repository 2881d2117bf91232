#include "server/pool/pooled_fleet.h"

#include <fmt/format.h>

namespace kernwire::server {
namespace {

using Row = SqlDatabase::Row;

constexpr int64_t kNoGeneration = -1;

}  // namespace

std::vector<Fleet::Member> PooledFleet::members() const {
  const auto read = [](const Row& row) {
    Member member{.token_id = row.text(1)};
    member.agent.ParseFromString(row.text(0));
    return member;
  };
  return db_.select(read, fmt::format(R"(SELECT description, token FROM agents JOIN collectors )"
                                      R"(ON collector = id WHERE {} ORDER BY name COLLATE "C")",
                                      Membership::kIsAlive));
}

bool PooledFleet::assign(const std::string& name, const v1::Assignment& assignment) {
  if (!Fleet::assign(name, assignment))
    db_.insert("assignments (agent, assignment)", {{name, blob_of(assignment)}});
  return true;
}

void PooledFleet::choosing(const std::function<void()>& work) {
  Fleet::choosing([&] { db_.transaction("launches", work); });
}

bool PooledFleet::announce(const Member& member) {
  return !db_.run(fmt::format(
                      "INSERT INTO agents VALUES (?1, ?2, ?3, ?4) ON CONFLICT (name) DO UPDATE SET "
                      "collector = ?2, token = ?3, description = ?4 WHERE agents.collector = ?2 OR "
                      "NOT EXISTS (SELECT FROM collectors WHERE id = agents.collector AND {}) "
                      "RETURNING 1",
                      Membership::kIsAlive),
                  member.agent.name(), membership_.id(), member.token_id, blob_of(member.agent))
              .empty();
}

void PooledFleet::on_seated(const Member& member) {
  const std::lock_guard lock(announcing_);
  if (!announce(member)) throw name_taken(member.agent.name());
}

void PooledFleet::on_changed(const Member& member) {
  db_.run("UPDATE agents SET description = ? WHERE name = ? AND collector = ?",
          blob_of(member.agent), member.agent.name(), membership_.id());
}

void PooledFleet::on_left(const std::string& name) {
  const std::lock_guard lock(announcing_);
  if (is_seated(name)) return;  // it is back already
  try {
    db_.run("DELETE FROM agents WHERE name = ? AND collector = ?", name, membership_.id());
  } catch (const Error&) {
    announced_for_ = kNoGeneration;
  }
}

void PooledFleet::announce_all() {
  const std::lock_guard lock(announcing_);
  const int64_t generation = membership_.generation();
  db_.transaction("agents", [&] {
    db_.run("DELETE FROM agents WHERE collector = ?", membership_.id());
    for (const Member& member : seated()) announce(member);
  });
  announced_for_ = generation;
}

// An assignment for an agent that has just left is put back.
void PooledFleet::pick_up_assignments() {
  const auto read = [](const Row& row) {
    std::pair<std::string, v1::Assignment> assigned(row.text(0), {});
    assigned.second.ParseFromString(row.text(1));
    return assigned;
  };
  for (const auto& [name, assignment] :
       db_.select(read,
                  "DELETE FROM assignments USING agents WHERE agent = name AND collector = ? "
                  "RETURNING agent, assignment",
                  membership_.id())) {
    assign(name, assignment);
  }
}

}  // namespace kernwire::server
