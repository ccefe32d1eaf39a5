#include "store/disk_cache.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <limits>
#include <memory>
#include <vector>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/fork.hpp"
#include "codegen/llvm/compiler.hpp"

namespace lanewise::store {
namespace {

constexpr std::int64_t kDefaultCacheBytes = std::int64_t{256} << 20;
/// Files are counted in whole blocks, as a disk holds them.
constexpr std::uint64_t kBlock = 4096;
/// It has a byte for each block in use. So a writer learns the total by appending to it, and lists
/// the folder only when that is past the bound.
constexpr const char* kLedger = "ledger";
constexpr std::string_view kEntrySuffix = ".kernel";
constexpr std::string_view kDraftSuffix = ".draft";

std::uint64_t blocks_for(std::uint64_t bytes) {
  return (bytes + kBlock - 1) / kBlock;
}

Digest with_compiler(const Digest& key) {
  return digest(fmt::format("{} {}", hex(key), codegen::llvm::compiler_version()));
}

std::string entry_name(const Digest& key) {
  return fmt::format("{}{}", hex(key), kEntrySuffix);
}

/// Processes on different machines can have one id.
std::string draft_name() {
  Digest random{};
  check_errno(getentropy(random.data(), sizeof random));
  return fmt::format("{}{}", hex(random), kDraftSuffix);
}

struct Listed {
  std::pair<std::int64_t, std::int64_t> used;
  std::uint64_t blocks;
  std::string name;
};

/// Entries, and the drafts of writers that are at work or were killed. The least recently used is
/// first.
std::vector<Listed> list(const File& folder) {
  const auto closing = [](DIR* open) { closedir(open); };
  const std::unique_ptr<DIR, decltype(closing)> names(
      fdopendir(openat(folder.descriptor(), ".", O_RDONLY | O_CLOEXEC)));
  check_errno(names ? 0 : -1);
  std::vector<Listed> files;
  while (const dirent* item = readdir(names.get())) {
    const std::string_view name = item->d_name;
    struct stat status {};
    if ((name.ends_with(kEntrySuffix) || name.ends_with(kDraftSuffix)) &&
        fstatat(folder.descriptor(), item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      files.push_back(
          {{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
           std::max<std::uint64_t>(1, blocks_for(static_cast<std::uint64_t>(status.st_size))),
           std::string(name)});
    }
  }
  std::ranges::sort(files, {}, &Listed::used);
  return files;
}

/// Returns the blocks that are left.
std::uint64_t evict(const File& folder, std::uint64_t most_blocks) {
  const std::vector<Listed> files = list(folder);
  std::uint64_t blocks = 0;
  for (const Listed& file : files) blocks += file.blocks;
  for (const Listed& file : files) {
    if (blocks <= most_blocks) break;
    unlinkat(folder.descriptor(), file.name.c_str(), 0);
    blocks -= file.blocks;
  }
  return blocks;
}

void make_folders(const std::filesystem::path& path) {
  if (mkdir(path.c_str(), S_IRWXU) == 0 || errno != ENOENT) return;
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  mkdir(path.c_str(), S_IRWXU);
}

std::string configured_root() {
  if (const auto given = environment_text("LANEWISE_CACHE_DIR")) return std::string(*given);
  const auto caches = environment_text("XDG_CACHE_HOME");
  if (caches && caches->starts_with('/')) return fmt::format("{}/lanewise", *caches);
  const auto home = environment_text("HOME");
  return home ? fmt::format("{}/.cache/lanewise", *home) : "";
}

}  // namespace

DiskCache::DiskCache(const std::string& root, std::uint64_t most_bytes) : most_bytes_(most_bytes) {
  std::error_code ignored;
  const std::filesystem::path absolute = std::filesystem::absolute(root, ignored);
  if (!absolute.empty()) folder_ = absolute / fmt::format("kernels-{}", geteuid());
}

const DiskCache& DiskCache::configured() {
  static constinit PerProcess<DiskCache> cache;
  return cache.get([] {
    const auto bytes =
        environment_integer("LANEWISE_CACHE_BYTES", 0, std::numeric_limits<std::int64_t>::max());
    return DiskCache(configured_root(),
                     static_cast<std::uint64_t>(bytes.value_or(kDefaultCacheBytes)));
  });
}

File DiskCache::open_folder() const {
  File folder(folder_, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  const struct stat status = folder.status();
  if (status.st_uid != geteuid()) refuse(ErrorKind::Runtime, "it belongs to another user");
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    refuse(ErrorKind::Runtime, "other users may write to it");
  return folder;
}

std::optional<Code> DiskCache::load(const Digest& key) const {
  if (folder_.empty() || most_bytes_ == 0) return std::nullopt;
  try {
    const Digest full_key = with_compiler(key);
    const File entry(open_folder(), entry_name(full_key), O_RDONLY);
    const std::uint64_t size = entry.size();
    if (size > kLargestEntry || entry.status().st_uid != geteuid()) return std::nullopt;
    futimens(entry.descriptor(), nullptr);
    return unpack_entry(full_key, entry.read(0, size));
  } catch (const Error&) {
    return std::nullopt;
  }
}

void DiskCache::keep(const Digest& key, const Code& code) const {
  const Digest full_key = with_compiler(key);
  const std::string entry = pack_entry(full_key, code);
  if (folder_.empty() || blocks_for(entry.size()) > most_bytes_ / kBlock) return;
  try {
    make_folders(folder_);
    const File folder = open_folder();
    // First, so that a draft is counted even if its writer is killed.
    account_for(folder, entry.size());
    const int place = folder.descriptor();
    const std::string draft = draft_name();
    try {
      File(folder, draft, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR).write(entry);
      check_errno(renameat(place, draft.c_str(), place, entry_name(full_key).c_str()));
    } catch (const Error&) {
      unlinkat(place, draft.c_str(), 0);
    }
  } catch (const Error&) {
    return;
  }
}

void DiskCache::account_for(const File& folder, std::uint64_t bytes) const {
  const File ledger(folder, kLedger, O_WRONLY | O_CREAT | O_APPEND, S_IRUSR | S_IWUSR);
  const std::uint64_t most = most_bytes_ / kBlock;
  const std::uint64_t added = blocks_for(bytes);
  const std::uint64_t counted = ledger.size();
  // A quarter is freed, so that the folder is seldom listed. What other writers add meanwhile is
  // counted the next time.
  if (counted == 0 || counted + added > most)
    ledger.resize(evict(folder, (most - added) - (counted == 0 ? 0 : (most - added) / 4)));
  ledger.write(std::string(added, '\0'));
}

DiskCache::Survey DiskCache::survey() const {
  if (folder_.empty()) return {.obstacle = "neither LANEWISE_CACHE_DIR nor HOME is set"};
  Survey found;
  try {
    std::filesystem::path nearest = folder_;
    while (access(nearest.c_str(), F_OK) != 0 && errno == ENOENT) nearest = nearest.parent_path();
    if (nearest == folder_) {
      for (const Listed& file : list(open_folder())) {
        found.kernels += file.name.ends_with(kEntrySuffix) ? 1U : 0U;
        found.bytes += file.blocks * kBlock;
      }
    }
    check_errno(access(nearest.c_str(), W_OK));
    if (most_bytes_ < kBlock)
      found.obstacle = fmt::format("LANEWISE_CACHE_BYTES is {}", most_bytes_);
  } catch (const Error& error) {
    found.obstacle = error.what();
  }
  return found;
}

void DiskCache::clear() const {
  if (access(folder_.c_str(), F_OK) != 0) return;
  try {
    const File folder = open_folder();
    std::vector<Listed> files = list(folder);
    files.push_back({{}, 0, kLedger});
    for (const Listed& file : files) {
      if (unlinkat(folder.descriptor(), file.name.c_str(), 0) != 0 && errno != ENOENT)
        check_errno(-1);
    }
  } catch (const Error& error) {
    refuse(error.kind(), "{} cannot be cleared: {}", folder_, error.what());
  }
}

}  // namespace lanewise::store
