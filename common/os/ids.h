#pragma once

#include <string>
#include <string_view>

namespace kernwire {

std::string random_bytes(size_t count);

std::string new_session_id();
// Makes a session id from the first eight of these random bytes.
std::string session_id_from(std::string_view bytes);
std::string new_source_id();

// Eight hexadecimal digits that stand for the text in a file name. Not for secrets.
std::string short_digest(std::string_view text);

// Ids become file names, so those from outside must pass these.
bool is_session_id(std::string_view text);
bool is_source_id(std::string_view text);

}  // namespace kernwire
