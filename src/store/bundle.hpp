#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "codegen/llvm/isa.hpp"
#include "store/entry.hpp"
#include "store/file.hpp"

namespace lanewise::store {

/// The start of a bundle of format 1. Then come a BundleRow for each kernel in the order of their
/// keys, the kernels' entries, and the record. Every format begins with the same two fields.
struct BundleHead {
  std::array<char, 16> magic;
  std::uint64_t version;
  std::uint64_t file_bytes;
  std::uint64_t kernels;
  /// The lines that the kernels were compiled from, which end the file.
  std::uint64_t record_bytes;
  Digest record_checksum;
  Digest generator;
  /// Their names, each followed by a space, and then zeros.
  std::array<char, 256> targets;
  /// Of the fields above.
  Digest checksum;
};

struct BundleRow {
  Digest key;
  std::uint64_t offset;
  std::uint32_t bytes;
  /// The low bits of a digest of the fields above.
  std::uint32_t checksum;
};

Digest checksum_of(const BundleHead& head);
std::uint32_t checksum_of(const BundleRow& row);

/// A file of kernels that were compiled ahead of time. It reads only what is asked for, and any
/// threads may ask at once. Each Error names the file.
class Bundle {
 public:
  /// Refuses a file that is no bundle, is of a newer format, or has the wrong length.
  explicit Bundle(std::string path);

  const std::string& path() const { return path_; }
  std::uint64_t kernels() const { return head_.kernels; }
  std::vector<std::string> targets() const;

  /// Those of its targets that may run in place of `host`, best first. Refuses if its code is from
  /// another generator, or if it has neither such a target nor one for a device.
  std::vector<const codegen::llvm::Isa*> usable_for(const codegen::llvm::Isa& host) const;

  // These refuse what is damaged.
  std::optional<Code> find(const Digest& key) const;
  std::string record() const;
  /// Reads all of it.
  void verify() const;

 private:
  BundleRow row_at(std::uint64_t index) const;
  Code code_of(const BundleRow& row) const;

  std::string path_;
  File file_;
  BundleHead head_;
};

/// The bytes of a bundle. `entries` are from `pack_entry`.
std::string pack_bundle(const std::vector<std::string>& targets,
                        const std::map<Digest, std::string>& entries, std::string_view record);

}  // namespace lanewise::store
