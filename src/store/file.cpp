#include "store/file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/error.hpp"

namespace lanewise::store {
namespace {

template <class Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  check_errno(result);
  return result;
}

int open_in(int folder, const std::string& path, int flags, mode_t mode) {
  if (path.find('\0') != std::string::npos) refuse(ErrorKind::Value, "its name has a null byte");
  return uninterrupted([&] {
    return openat(folder, path.c_str(), flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, mode);
  });
}

}  // namespace

File::File(const std::string& path, int flags, mode_t mode)
    : descriptor_(open_in(AT_FDCWD, path, flags, mode)) {}

File::File(const File& folder, const std::string& name, int flags, mode_t mode)
    : descriptor_(open_in(folder.descriptor_, name, flags | O_NOFOLLOW, mode)) {}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

struct stat File::status() const {
  struct stat found {};
  check_errno(fstat(descriptor_, &found));
  return found;
}

std::uint64_t File::size() const {
  const struct stat found = status();
  if (!S_ISREG(found.st_mode)) refuse(ErrorKind::Value, "it is not a regular file");
  return static_cast<std::uint64_t>(found.st_size);
}

std::string File::read(std::uint64_t offset, std::uint64_t bytes) const {
  std::string data(bytes, '\0');
  for (std::size_t done = 0; done < bytes;) {
    const auto count = uninterrupted([&] {
      return pread(descriptor_, &data[done], bytes - done, static_cast<off_t>(offset + done));
    });
    if (count == 0) refuse(ErrorKind::Value, "it is cut short before byte {}", offset + done);
    done += static_cast<std::size_t>(count);
  }
  return data;
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    bytes.remove_prefix(static_cast<std::size_t>(
        uninterrupted([&] { return ::write(descriptor_, bytes.data(), bytes.size()); })));
  }
}

void File::resize(std::uint64_t bytes) const {
  uninterrupted([&] { return ftruncate(descriptor_, static_cast<off_t>(bytes)); });
}

void check_errno(std::int64_t result) {
  if (result < 0) throw Error(ErrorKind::Runtime, std::generic_category().message(errno));
}

}  // namespace lanewise::store
