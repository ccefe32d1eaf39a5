#include "store/bundle.hpp"

#include <fmt/ranges.h>

#include <fcntl.h>

#include <algorithm>

#include "base/error.hpp"
#include "store/bytes.hpp"

namespace lanewise::store {
namespace {

using codegen::llvm::Isa;

constexpr std::string_view kMagic = "lanewise bundle\n";
constexpr std::uint64_t kBundleVersion = 1;

template <class Work>
auto naming_bundle(const std::string& path, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    refuse(error.kind(), "the bundle {} cannot be used: {}", path, error.what());
  }
}

BundleHead read_head(const File& file) {
  const std::uint64_t size = file.size();
  const std::string start = file.read(0, std::min<std::uint64_t>(size, sizeof(BundleHead)));
  const auto head = from_bytes<BundleHead>(start);
  if (start.empty() || !kMagic.starts_with(start.substr(0, kMagic.size())))
    refuse(ErrorKind::Value, "its first {} bytes are not those of a Lanewise bundle",
           kMagic.size());
  if (head.version > kBundleVersion) {
    refuse(ErrorKind::Value,
           "its header says format {}, and this release reads up to {}; install a newer Lanewise",
           head.version, kBundleVersion);
  }
  if (size < sizeof head)
    refuse(ErrorKind::Value, "it is cut short at byte {}, in its header", size);
  if (head.checksum != checksum_of(head)) refuse(ErrorKind::Value, "its header is damaged");
  if (size < head.file_bytes)
    refuse(ErrorKind::Value, "it is cut short at byte {} of {}", size, head.file_bytes);
  if (size > head.file_bytes)
    refuse(ErrorKind::Value, "it goes on past its end, at byte {}", head.file_bytes);
  const std::uint64_t room = size - sizeof head;
  if (head.record_bytes > room || head.kernels > (room - head.record_bytes) / sizeof(BundleRow))
    refuse(ErrorKind::Value, "its header counts more than the file holds");
  return head;
}

}  // namespace

Digest checksum_of(const BundleHead& head) {
  return digest(bytes_of(head).substr(0, offsetof(BundleHead, checksum)));
}

std::uint32_t checksum_of(const BundleRow& row) {
  return static_cast<std::uint32_t>(
      digest(bytes_of(row).substr(0, offsetof(BundleRow, checksum)))[1]);
}

Bundle::Bundle(std::string path)
    : path_(std::move(path)),
      file_(naming_bundle(path_, [&] { return File(path_, O_RDONLY); })),
      head_(naming_bundle(path_, [&] { return read_head(file_); })) {}

std::vector<std::string> Bundle::targets() const {
  std::string_view rest = bytes_of(head_.targets);
  rest = take_until(rest, '\0');
  std::vector<std::string> names;
  while (!rest.empty()) names.push_back(printable(take_until(rest, ' ')));
  return names;
}

std::vector<const Isa*> Bundle::usable_for(const Isa& host) const {
  return naming_bundle(path_, [&] {
    if (head_.generator != generator()) {
      refuse(ErrorKind::Value,
             "its code is from another release of Lanewise; `lanewise precompile OLD -o NEW` "
             "compiles it again from the formulas that it holds");
    }
    const std::vector<std::string> names = targets();
    std::vector<const Isa*> usable;
    for (const Isa& isa : codegen::llvm::isa_table()) {
      if (isa.vector_bytes <= host.vector_bytes && runs_here(isa) &&
          std::ranges::count(names, isa.name) != 0)
        usable.push_back(&isa);
    }
    const auto is_device = [](const std::string& name) {
      return name.starts_with("sm_") || name.starts_with("dav-");
    };
    if (!usable.empty() || std::ranges::any_of(names, is_device)) return usable;
    refuse(ErrorKind::Value,
           "its header has the targets ({}), and this process runs {}; `lanewise precompile OLD -o "
           "NEW --target {}` compiles it for that",
           fmt::join(names, ", "), host.name, host.name);
  });
}

BundleRow Bundle::row_at(std::uint64_t index) const {
  const std::uint64_t place = sizeof head_ + index * sizeof(BundleRow);
  const auto row = from_bytes<BundleRow>(file_.read(place, sizeof(BundleRow)));
  if (row.checksum != checksum_of(row) || row.offset > head_.file_bytes ||
      row.bytes > head_.file_bytes - row.offset) {
    refuse(ErrorKind::Value, "its index is damaged at byte {}", place);
  }
  return row;
}

Code Bundle::code_of(const BundleRow& row) const {
  try {
    return unpack_entry(row.key, file_.read(row.offset, row.bytes));
  } catch (const Error& error) {
    refuse(error.kind(), "the kernel at byte {} is damaged: {}", row.offset, error.what());
  }
}

std::optional<Code> Bundle::find(const Digest& key) const {
  return naming_bundle(path_, [&]() -> std::optional<Code> {
    for (std::uint64_t low = 0, high = head_.kernels; low < high;) {
      const std::uint64_t middle = low + (high - low) / 2;
      const BundleRow row = row_at(middle);
      if (row.key == key) return code_of(row);
      if (row.key < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return std::nullopt;
  });
}

void Bundle::verify() const {
  naming_bundle(path_, [&] {
    for (std::uint64_t index = 0; index < head_.kernels; ++index) code_of(row_at(index));
  });
  record();
}

std::string Bundle::record() const {
  return naming_bundle(path_, [&] {
    const std::uint64_t offset = head_.file_bytes - head_.record_bytes;
    std::string lines = file_.read(offset, head_.record_bytes);
    if (digest(lines) != head_.record_checksum)
      refuse(ErrorKind::Value, "its formulas, from byte {}, are damaged", offset);
    return lines;
  });
}

std::string pack_bundle(const std::vector<std::string>& targets,
                        const std::map<Digest, std::string>& entries, std::string_view record) {
  BundleHead head{
      {}, kBundleVersion, 0, entries.size(), record.size(), digest(record), generator(), {}, {}};
  std::ranges::copy(kMagic, head.magic.begin());
  std::string names;
  for (const std::string& target : targets) names += target + ' ';
  if (names.size() > head.targets.size())
    refuse(ErrorKind::Value, "{} targets are more than a bundle can name", targets.size());
  std::ranges::copy(names, head.targets.begin());

  std::string bytes(sizeof head, '\0');
  std::uint64_t offset = sizeof head + entries.size() * sizeof(BundleRow);
  for (const auto& [key, entry] : entries) {
    ensure(entry.size() <= kLargestEntry, "a kernel is too large for a bundle");
    BundleRow row{key, offset, static_cast<std::uint32_t>(entry.size()), 0};
    row.checksum = checksum_of(row);
    bytes += bytes_of(row);
    offset += entry.size();
  }
  for (const auto& [key, entry] : entries) bytes += entry;
  bytes += record;
  head.file_bytes = bytes.size();
  head.checksum = checksum_of(head);
  return bytes.replace(0, sizeof head, bytes_of(head));
}

}  // namespace lanewise::store
