#include "store/entry.hpp"

#include "base/error.hpp"
#include "codegen/llvm/compiler.hpp"
#include "codegen/llvm/emitter.hpp"
#include "store/file.hpp"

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

Code compile(const ir::Program& kernel, std::span<const codegen::llvm::Access> access,
             const codegen::llvm::Isa& isa) {
  const codegen::llvm::KernelSource source = codegen::llvm::emit_kernel(kernel, access, isa);
  return {codegen::llvm::compile(source.text, isa), source.workspace_bytes};
}

Digest generator() {
  return digest(LANEWISE_GENERATOR);
}

Digest key_of(const Digest& kernel, std::span<const codegen::llvm::Access> access,
              const codegen::llvm::Isa& isa) {
  std::string facts =
      text("{} {} {} {} {} ", hex(generator()), hex(kernel), isa.triple, isa.cpu, isa.throttles);
  for (const auto kind : access) facts += std::to_string(static_cast<int>(kind));
  return digest(facts);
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
