// `sealed_env` is a one-time public key, a RunSpec with only `env` under AES-256-GCM, and its tag.
#include "common/crypto/sealed_env.h"

#include <openssl/evp.h>

#include <array>

#include "common/crypto/sha256.h"
#include "common/os/error.h"

namespace kernwire {
namespace {

constexpr size_t kKeyBytes = 32;
constexpr int kTagBytes = 16;

enum class Direction { kDecrypt = 0, kEncrypt = 1 };

unsigned char* bytes_of(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

const unsigned char* bytes_of(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

void require_valid_key(bool condition) {
  if (!condition) throw Error(ErrorCode::kInvalid, "an agent's sealing key is not an X25519 key.");
}

// The key depends on the source, so the variables can't be decrypted for any other run.
std::string cipher_key(const std::string& secret, const std::string& sender,
                       const std::string& receiver, const std::string& source) {
  return Sha256().add(secret).add(sender).add(receiver).add(source).finish();
}

// In place. Encrypting sets the tag, and decrypting checks it.
bool run_cipher(Direction direction, const std::string& key, std::string& text, std::string& tag) {
  constexpr std::array<unsigned char, 12> kNonce{};  // each key is used once
  const std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> owner(EVP_CIPHER_CTX_new(),
                                                                         EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* cipher = owner.get();
  const auto pass_tag = [&](Direction when, int control) {
    return direction != when || EVP_CIPHER_CTX_ctrl(cipher, control, kTagBytes, tag.data()) == 1;
  };
  int written = 0;
  return cipher != nullptr &&
         EVP_CipherInit(cipher, EVP_aes_256_gcm(), bytes_of(key), kNonce.data(),
                        static_cast<int>(direction)) == 1 &&
         EVP_CipherUpdate(cipher, bytes_of(text), &written, bytes_of(text),
                          static_cast<int>(text.size())) == 1 &&
         pass_tag(Direction::kDecrypt, EVP_CTRL_AEAD_SET_TAG) &&
         EVP_CipherFinal(cipher, bytes_of(text) + written, &written) == 1 &&
         pass_tag(Direction::kEncrypt, EVP_CTRL_AEAD_GET_TAG);
}

}  // namespace

SealingKey::SealingKey() : key_(EVP_PKEY_Q_keygen(nullptr, nullptr, "X25519"), EVP_PKEY_free) {
  if (!key_) throw Error(ErrorCode::kInternal, "OpenSSL offers no X25519.");
}

std::string SealingKey::public_half() const {
  std::string half(kKeyBytes, '\0');
  size_t size = half.size();
  EVP_PKEY_get_raw_public_key(key_.get(), bytes_of(half), &size);
  return half;
}

std::string SealingKey::secret_shared_with(const std::string& public_key) const {
  const decltype(key_) peer(EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, nullptr,
                                                        bytes_of(public_key), public_key.size()),
                            EVP_PKEY_free);
  const std::unique_ptr<EVP_PKEY_CTX, void (*)(EVP_PKEY_CTX*)> exchange(
      EVP_PKEY_CTX_new(key_.get(), nullptr), EVP_PKEY_CTX_free);
  std::string secret(kKeyBytes, '\0');
  size_t size = secret.size();
  require_valid_key(peer && EVP_PKEY_derive_init(exchange.get()) == 1 &&
                    EVP_PKEY_derive_set_peer(exchange.get(), peer.get()) == 1 &&
                    EVP_PKEY_derive(exchange.get(), bytes_of(secret), &size) == 1);
  return secret;
}

v1::RunSpec SealingKey::open(const v1::Assignment& assignment) const {
  const std::string& sealed = assignment.sealed_env();
  v1::RunSpec run = assignment.run();
  if (sealed.empty()) return run;
  if (sealed.size() >= kKeyBytes + kTagBytes) {
    const std::string sender = sealed.substr(0, kKeyBytes);
    std::string text = sealed.substr(kKeyBytes, sealed.size() - kKeyBytes - kTagBytes);
    std::string tag = sealed.substr(sealed.size() - kTagBytes);
    const std::string key =
        cipher_key(secret_shared_with(sender), sender, public_half(), assignment.source());
    if (run_cipher(Direction::kDecrypt, key, text, tag) && run.MergeFromString(text)) return run;
  }
  throw Error(ErrorCode::kInvalid,
              "This agent can't decrypt the values of --env. It may have restarted while the "
              "launch was on its way. Repeat the command.");
}

void seal_env(v1::Assignment& assignment, const std::string& public_key) {
  const SealingKey one_time;
  const std::string sender = one_time.public_half();
  const std::string key =
      cipher_key(one_time.secret_shared_with(public_key), sender, public_key, assignment.source());
  v1::RunSpec variables;
  variables.mutable_env()->Swap(assignment.mutable_run()->mutable_env());
  std::string text = variables.SerializeAsString();
  std::string tag(kTagBytes, '\0');
  if (!run_cipher(Direction::kEncrypt, key, text, tag))
    throw Error(ErrorCode::kInternal, "OpenSSL offers no AES-256-GCM.");
  assignment.set_sealed_env(sender + text + tag);
}

}  // namespace kernwire
