#include "store/record.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/error.hpp"
#include "store/recipe.hpp"

namespace lanewise::store {
namespace {

constexpr std::uint64_t kLargestRecord = std::uint64_t{1} << 30U;

/// Without what an editor may add.
std::string_view trimmed(std::string_view line) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  constexpr std::string_view kSpace = " \t\r";
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  line.remove_prefix(std::min(line.size(), line.find_first_not_of(kSpace)));
  return line.substr(0, line.find_last_not_of(kSpace) + 1);
}

/// Whether a last line with no newline is what a writer left when it was killed.
bool is_torn(std::string_view line) {
  return !line.empty() && !line.ends_with('}') &&
         kLineStart.starts_with(line.substr(0, kLineStart.size()));
}

}  // namespace

Record::Record(const std::string& path) {
  std::error_code ignored;
  path_ = std::filesystem::absolute(path, ignored);
  flush();
}

void Record::add(const std::string& line) {
  if (known_.contains(digest(line))) return;
  waiting_.insert(line);
  try {
    flush();
  } catch (const Error& error) {
    if (!std::exchange(complained_, true)) complain(error.what());
  }
}

void Record::flush() {
  try {
    if (inode_ == 0 || !waiting_.empty()) write_waiting();
  } catch (const Error& error) {
    refuse(error.kind(), "the record '{}' cannot be written: {}", path_, error.what());
  }
}

void Record::write_waiting() {
  const File file(path_, O_RDWR | O_CREAT | O_APPEND, 0666);
  // It lasts until the file is closed, and a forked child does not inherit it.
  struct flock whole {};
  whole.l_type = F_WRLCK;
  while (fcntl(file.descriptor(), F_SETLKW, &whole) != 0 && errno == EINTR) continue;

  const std::string start = catch_up(file);
  std::string lines;
  for (const std::string& line : waiting_) {
    if (!known_.contains(digest(line))) lines += line + '\n';
  }
  const std::uint64_t size = file.size();
  try {
    if (!lines.empty()) file.write(start + lines);
  } catch (const Error&) {
    file.resize(size);
    throw;
  }
  waiting_.clear();
  catch_up(file);
}

std::string Record::catch_up(const File& file) {
  const std::uint64_t size = file.size();
  if (size > kLargestRecord)
    refuse(ErrorKind::Value, "it is past the limit of {} bytes", kLargestRecord);
  if (const ino_t inode = file.status().st_ino;
      std::exchange(inode_, inode) != inode || size < read_) {
    known_.clear();
    read_ = 0;
  }
  const std::string added = file.read(read_, size - read_);
  for (std::string_view rest = added; !rest.empty();) {
    const bool is_whole = rest.find('\n') != std::string_view::npos;
    const std::string_view line = take_until(rest, '\n');
    if (!is_whole && is_torn(trimmed(line))) {
      file.resize(read_);
      break;
    }
    if (const std::string_view content = trimmed(line); !content.empty()) {
      if (known_.empty() && !(content.starts_with('{') &&
                              content.find("\"lanewise record\"") != std::string_view::npos))
        refuse(ErrorKind::Value, "it holds something other than a Lanewise record");
      known_.insert(digest(content));
    }
    if (!is_whole) return "\n";
    read_ += line.size() + 1;
  }
  return "";
}

}  // namespace lanewise::store
