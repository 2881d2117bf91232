#include "agent/daemon/credential.h"

#include <fmt/format.h>

#include <cstdio>

#include "common/crypto/sha256.h"
#include "common/os/ids.h"
#include "common/os/log.h"
#include "common/rpc/connection.h"
#include "common/rpc/token.h"
#include "common/text/text.h"

namespace kernwire::agent {
namespace {

constexpr size_t kSecretBytes = 24;

// The file is named after the collector's certificate authority, which stays the same when its
// address or the shared token changes.
fs::path file_name(const std::string& token, const std::string& name) {
  constexpr size_t kDigestBytes = 8;
  const std::string digest = Sha256().add(Token::parse(token).authority_der).add(name).finish();
  return hex(digest.substr(0, kDigestBytes)) + ".token";
}

bool is_present(const fs::path& path) {
  return access(path.c_str(), F_OK) == 0;
}

Token read_saved(const fs::path& path) {
  const std::string text = read_token_file(path);
  try {
    return Token::parse(text);
  } catch (const Error& error) {
    throw Error(error.code(),
                fmt::format("this host's credential in {} is damaged. Delete that file, and "
                            "`kernwire token revoke` the agent's name, so that it can enrol again.",
                            path.native()));
  }
}

// Returns whether the host has a token of its own afterwards. With no secret, this only asks.
bool call_enrol(const internal::Endpoint& collector, const Credential::NewCall& new_call,
                const std::string& name, const std::string& secret = {}) {
  v1::Enrolment enrolment;
  enrolment.set_agent(name);
  enrolment.set_secret(secret);
  const Connection connection(collector);
  v1::CreatedToken reply;
  connection.check(connection.stub().Enrol(new_call(connection), enrolment, &reply));
  return !reply.info().agent().empty();
}

bool is_accepted(const internal::Endpoint& collector, const Credential::NewCall& new_call,
                 const std::string& name) {
  try {
    return call_enrol(collector, new_call, name);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnauthenticated) throw;
    return false;
  }
}

}  // namespace

Credential::Credential(internal::Endpoint given, std::string name, const fs::path& folder)
    : given_(std::move(given)),
      name_(std::move(name)),
      saved_(folder / file_name(given_.token(), name_)) {}

internal::Endpoint Credential::with_token(const std::string& token) const {
  internal::Endpoint collector = given_;
  collector.set_token(token);
  return collector;
}

bool Credential::given_token_is_our_own(const NewCall& new_call) const {
  try {
    return call_enrol(given_, new_call, name_);
  } catch (const Error& error) {
    // A shared token may be revoked or expire once its hosts have enrolled.
    const bool has_enrolled = is_present(saved_) || is_present(proposed_);
    if (error.code() != ErrorCode::kUnauthenticated || !has_enrolled) throw;
    return false;
  }
}

void Credential::enrol(const NewCall& new_call) const {
  UniqueFd lock;
  try {
    make_directories(saved_.parent_path());
    lock = try_lock(fs::path(saved_).replace_extension(".lock"));
    if (lock && !is_present(saved_) && !is_present(proposed_)) {
      const Token fresh{random_bytes(kSecretBytes), Token::parse(given_.token()).authority_der};
      write_file_atomically(proposed_, fresh.text() + "\n");
    }
  } catch (const Error& error) {
    throw Error(ErrorCode::kDenied,
                fmt::format("this host's credential can't be saved: {}. Give --state a folder that "
                            "can be written, or use a token from `kernwire token create --role "
                            "agent --agent {}`.",
                            error.what(), shell_quote(name_)));
  }
  if (!lock) throw Error(ErrorCode::kUnavailable, "another agent is enrolling this name.");
  if (is_present(saved_)) return;

  const Token proposed = read_saved(proposed_);
  if (!is_accepted(with_token(proposed.text()), new_call, name_))
    call_enrol(given_, new_call, name_, proposed.secret);
  if (std::rename(proposed_.c_str(), saved_.c_str()) != 0)
    throw_errno("cannot write " + saved_.string());
  sync_path(saved_.parent_path());
  log_line(fmt::format("enrolled as {}; this host's credential is in {}", name_, saved_.native()));
}

const internal::Endpoint& Credential::obtain(const NewCall& new_call) {
  if (!own_.token().empty()) return own_;
  if (given_token_is_our_own(new_call)) return own_ = given_;
  if (!is_present(saved_)) enrol(new_call);
  return own_ = with_token(read_saved(saved_).text());
}

std::string Credential::advice() const {
  if (own_.token().empty() || own_.token() == given_.token()) return {};
  return fmt::format(" This host's credential is in {}; to enrol again, delete that file.",
                     saved_.native());
}

}  // namespace kernwire::agent
