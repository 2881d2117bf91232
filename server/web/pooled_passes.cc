#include <openssl/evp.h>

#include "common/crypto/sha256.h"
#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/os/ids.h"
#include "common/text/text.h"
#include "server/api/certificates.h"
#include "server/web/passes.h"

namespace kernwire::web {
namespace {

using server::sha256_hex;
using server::SqlDatabase;

// A pass is renewed at most this often, so that most uses write nothing to the catalogue.
constexpr int64_t kRenewalPeriod = 60 * kSecond;

// AES key wrap with padding (RFC 5649). Empty if the bytes were not wrapped with this secret.
std::optional<std::string> wrap_or_unwrap(bool wrapping, const std::string& secret,
                                          const std::string& bytes) {
  constexpr size_t kMostAdded = 16;
  const auto raw = [](const std::string& text) {
    return reinterpret_cast<const unsigned char*>(text.data());
  };
  const std::string key = Sha256().add("key of pass ").add(secret).finish();
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> cipher(EVP_CIPHER_CTX_new(),
                                                                               EVP_CIPHER_CTX_free);
  std::string result(bytes.size() + kMostAdded, '\0');
  int size = 0;
  if (EVP_CipherInit_ex(cipher.get(), EVP_aes_256_wrap_pad(), nullptr, raw(key), nullptr,
                        wrapping ? 1 : 0) != 1 ||
      EVP_CipherUpdate(cipher.get(), reinterpret_cast<unsigned char*>(result.data()), &size,
                       raw(bytes), static_cast<int>(bytes.size())) != 1) {
    return std::nullopt;
  }
  result.resize(size);
  return result;
}

class PassesInCatalogue final : public Passes {
 public:
  PassesInCatalogue(SqlDatabase& db, std::string kind, int64_t lifetime_ns)
      : db_(db), kind_(std::move(kind)), lifetime_ns_(lifetime_ns) {}

  std::string issue(const std::string& authorization) override {
    std::string secret = hex(random_bytes(kSecretBytes));
    const auto wrapped = wrap_or_unwrap(true, secret, authorization);
    if (!wrapped) throw Error(ErrorCode::kInternal, "OpenSSL cannot encrypt a sign-in.");
    const std::string caller = sha256_hex(authorization);
    db_.transaction("passes", [&] {
      db_.run(
          "DELETE FROM passes WHERE expires_at_ns < now_ns() OR hash IN (SELECT hash FROM passes "
          "WHERE kind = ? AND caller = ? ORDER BY expires_at_ns DESC OFFSET ?)",
          kind_, caller, kMostForEachCaller - 1);
      db_.run("INSERT INTO passes VALUES (?, ?, ?, ?, now_ns() + ?)", sha256_hex(secret), kind_,
              caller, SqlDatabase::Blob{*wrapped}, lifetime_ns_);
    });
    return secret;
  }

  std::optional<std::string> use(const std::string& secret) override {
    return unwrap(secret,
                  db_.select(SqlDatabase::Row::first_text,
                             "WITH good AS (SELECT * FROM passes WHERE " + kIsGood +
                                 "), renewed AS (UPDATE passes SET expires_at_ns = now_ns() + ?3 "
                                 "FROM good WHERE passes.hash = good.hash AND good.expires_at_ns < "
                                 "now_ns() + ?3 - ?4) SELECT header FROM good",
                             sha256_hex(secret), kind_, lifetime_ns_, kRenewalPeriod));
  }

  std::optional<std::string> spend(const std::string& secret) override {
    return unwrap(secret, db_.select(SqlDatabase::Row::first_text,
                                     "DELETE FROM passes WHERE " + kIsGood + " RETURNING header",
                                     sha256_hex(secret), kind_));
  }

 private:
  static inline const std::string kIsGood = "hash = ?1 AND kind = ?2 AND expires_at_ns > now_ns()";

  static std::optional<std::string> unwrap(const std::string& secret,
                                           const std::vector<std::string>& found) {
    return found.empty() ? std::nullopt : wrap_or_unwrap(false, secret, found.front());
  }

  SqlDatabase& db_;
  const std::string kind_;
  const int64_t lifetime_ns_;
};

}  // namespace

std::unique_ptr<Passes> passes_in_catalogue(SqlDatabase& db, std::string kind,
                                            int64_t lifetime_ns) {
  return std::make_unique<PassesInCatalogue>(db, std::move(kind), lifetime_ns);
}

}  // namespace kernwire::web
