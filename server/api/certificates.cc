#include "server/api/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <cstring>
#include <memory>

#include "common/crypto/sha256.h"
#include "common/os/error.h"
#include "common/os/ids.h"
#include "common/rpc/token.h"
#include "common/text/text.h"

namespace kernwire::server {
namespace {

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;

// Both validity dates are fixed, so that a wrong clock can't lock a host out.
constexpr const char* kNotBefore = "19700101000000Z";
constexpr const char* kNoExpiry = "99991231235959Z";

void require(bool succeeded, const std::string& action) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  throw Error(ErrorCode::kInternal,
              "cannot " + action + ": " + (reason != nullptr ? reason : "OpenSSL failed"));
}

Key new_key() {
  Key key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  require(key != nullptr, "make a key");
  return key;
}

// Self-signed if there is no issuer.
Certificate issue(const char* name, EVP_PKEY* key, X509* issuer, EVP_PKEY* issuer_key,
                  std::initializer_list<std::pair<int, std::string>> extensions) {
  Certificate made(X509_new(), X509_free);
  X509* certificate = made.get();
  if (issuer == nullptr) issuer = certificate;
  uint64_t serial = 0;
  std::memcpy(&serial, random_bytes(sizeof serial).data(), sizeof serial);
  bool ok =
      X509_set_version(certificate, X509_VERSION_3) == 1 &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial >> 1) == 1 &&
      ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), kNotBefore) == 1 &&
      ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), kNoExpiry) == 1 &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>(name), -1, -1, 0) == 1 &&
      X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
      X509_set_pubkey(certificate, key) == 1;
  X509V3_CTX context;
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str());
    ok = ok && extension != nullptr && X509_add_ext(certificate, extension, -1) == 1;
    X509_EXTENSION_free(extension);
  }
  require(ok && X509_sign(certificate, issuer_key, EVP_sha256()) > 0, "make a certificate");
  return made;
}

template <typename Write>
std::string written_by(Write write) {
  const Bio bio(BIO_new(BIO_s_mem()), BIO_free);
  require(write(bio.get()) == 1, "encode a certificate");
  char* data = nullptr;
  const auto size = BIO_get_mem_data(bio.get(), &data);
  return {data, static_cast<size_t>(size)};
}

std::string pem_of(const Key& key) {
  return written_by([&](BIO* bio) {
    return PEM_write_bio_PrivateKey(bio, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

std::string pem_of(const Certificate& certificate) {
  return written_by([&](BIO* bio) { return PEM_write_bio_X509(bio, certificate.get()); });
}

Bio open_pem(const fs::path& path) {
  Bio bio(BIO_new_file(path.c_str(), "r"), BIO_free);
  require(bio != nullptr, "read " + path.string());
  return bio;
}

}  // namespace

TlsIdentity load_tls_identity(const fs::path& directory) {
  const fs::path key_path = directory / "ca.key";
  const fs::path certificate_path = directory / "ca.pem";
  if (!fs::exists(certificate_path)) {
    make_directories(directory);
    const Key key = new_key();
    write_file_atomically(key_path, pem_of(key));
    write_file_atomically(certificate_path,
                          pem_of(issue("Kernwire", key.get(), nullptr, key.get(),
                                       {{NID_basic_constraints, "critical,CA:TRUE"},
                                        {NID_key_usage, "critical,keyCertSign"}})));
  }
  const Certificate authority(
      PEM_read_bio_X509(open_pem(certificate_path).get(), nullptr, nullptr, nullptr), X509_free);
  require(authority != nullptr, "read " + certificate_path.string());
  const Key authority_key(
      PEM_read_bio_PrivateKey(open_pem(key_path).get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  require(authority_key && X509_check_private_key(authority.get(), authority_key.get()) == 1,
          "use " + key_path.string());

  const Key key = new_key();
  const Certificate certificate =
      issue(kCollectorTlsName, key.get(), authority.get(), authority_key.get(),
            {{NID_subject_alt_name, std::string("DNS:") + kCollectorTlsName},
             {NID_ext_key_usage, "serverAuth"}});
  return {written_by([&](BIO* bio) { return i2d_X509_bio(bio, authority.get()); }),
          pem_of(certificate), pem_of(key)};
}

std::string sha256_hex(const std::string& bytes) {
  return hex(Sha256().add(bytes).finish());
}

}  // namespace kernwire::server
