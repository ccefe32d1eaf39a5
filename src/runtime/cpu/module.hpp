#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace lanewise::runtime::cpu {

/// Throws if the object calls a function, or has a relocation, that a Module could not resolve. The
/// object may be for either architecture, and nothing is loaded.
void check_links(std::string_view object);

/// Machine code in this process, loaded from an ELF object that has only code and
/// constants. Its pages are never writable and executable at once. It needs no LLVM.
class Module {
 public:
  explicit Module(std::string_view object);

  /// Valid while the module lives.
  template <class Function>
  Function* function(std::string_view name) const {
    return reinterpret_cast<Function*>(address_of(name));
  }

  std::size_t bytes() const { return image_.get_deleter().bytes; }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(char* image) const;
  };

  void* address_of(std::string_view name) const;

  std::unique_ptr<char, Unmap> image_;
  std::map<std::string, char*, std::less<>> exports_;
};

}  // namespace lanewise::runtime::cpu
