#include "store/entry.hpp"

#include "base/error.hpp"
#include "store/bytes.hpp"

namespace lanewise::store {
namespace {

/// The object follows it.
struct EntryHead {
  /// Of all that comes after.
  Digest checksum;
  Digest key;
  std::uint64_t workspace_bytes;
};

}  // namespace

Digest generator() {
  return digest(LANEWISE_GENERATOR);
}

std::string pack_entry(const Digest& key, const Code& code) {
  const EntryHead head{{}, key, static_cast<std::uint64_t>(code.workspace_bytes)};
  std::string entry = std::string(bytes_of(head)) + code.object;
  const Digest checksum = digest(std::string_view(entry).substr(sizeof(Digest)));
  return entry.replace(0, sizeof checksum, bytes_of(checksum));
}

Code unpack_entry(const Digest& key, std::string_view entry) {
  const auto head = from_bytes<EntryHead>(entry);
  if (entry.size() < sizeof head || head.checksum != digest(entry.substr(sizeof(Digest))))
    refuse(ErrorKind::Value, "its checksum is wrong");
  if (head.key != key) refuse(ErrorKind::Value, "it is another kernel than its key says");
  if (head.workspace_bytes > kLargestEntry)
    refuse(ErrorKind::Value, "it asks for {} bytes of workspace", head.workspace_bytes);
  return {std::string(entry.substr(sizeof head)), static_cast<std::int64_t>(head.workspace_bytes)};
}

}  // namespace lanewise::store
