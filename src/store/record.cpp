#include "store/record.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/error.hpp"
#include "store/record_lines.hpp"

namespace lanewise::store {
namespace {

constexpr std::uint64_t kLargestRecord = std::uint64_t{1} << 30U;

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
  const std::string text = file.read(read_, size - read_);
  std::string_view added = text;
  std::vector<RecordLine> lines = split_record(added);
  const auto is_foreign = [](const RecordLine& line) {
    return !line.is_torn && !(line.json.starts_with('{') &&
                              line.json.find("\"lanewise record\"") != std::string_view::npos);
  };
  if (known_.empty() && !lines.empty() && is_foreign(lines.front()))
    refuse(ErrorKind::Value, "it holds something other than a Lanewise record");
  if (!lines.empty() && lines.back().is_torn) {
    added = {text.data(), lines.back().json.data()};
    file.resize(read_ + added.size());
    lines.pop_back();
  }
  for (const RecordLine& line : lines) known_.insert(digest(line.json));
  const std::size_t ended = added.find_last_of("\r\n") + 1;
  read_ += ended;
  return ended < added.size() ? "\n" : "";
}

}  // namespace lanewise::store
