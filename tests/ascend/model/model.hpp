#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

/// Runs Ascend C on the host, against kernel_operator.h in this folder.
namespace ascend_model {

struct Compiled {
  /// A library for the host. Empty if the compile failed.
  std::string binary;
  std::string log;
};

/// `architecture` is "dav-2201" or "dav-3510".
Compiled compile(const std::string& source, std::string_view architecture);

using Kernel = void (*)(unsigned char* arguments);
/// Whether a core may touch these bytes.
using IsMemory = std::function<bool(const void* start, std::size_t bytes)>;

/// What `compile` made, loaded for good.
class Binary {
 public:
  explicit Binary(std::string_view bytes);
  /// False for bytes that `compile` did not make.
  explicit operator bool() const { return library_ != nullptr; }
  std::string_view architecture() const { return architecture_; }
  /// Null if it has no such kernel.
  Kernel find(const char* symbol) const;

  /// One core's run, on this thread. Several may go on at once. Returns the rule that it broke, or
  /// "". `arguments` is the value of the kernel's one parameter.
  std::string run(Kernel kernel, void* arguments, int block, int blocks,
                  const IsMemory& is_memory) const;

 private:
  void* library_ = nullptr;
  std::string_view architecture_;
};

}  // namespace ascend_model
