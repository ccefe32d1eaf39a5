#pragma once

#include <string>

namespace lanewise {

/// A shared library that is loaded at run time, and never unloaded.
class Library {
 public:
  /// `file` is a path, or a name for the dynamic loader to look up.
  explicit Library(const std::string& file);

  explicit operator bool() const { return handle_ != nullptr; }
  /// Why it could not be loaded, in the loader's words.
  const std::string& failure() const { return failure_; }

  /// Returns whether it has the symbol.
  template <class Function>
  bool find(const char* symbol, Function*& function) const {
    function = reinterpret_cast<Function*>(address_of(symbol));
    return function != nullptr;
  }

 private:
  void* address_of(const char* symbol) const;

  void* handle_;
  std::string failure_;
};

/// As the loader finds it, or else in `lib64` of the folder that this variable names.
Library find_library(const char* name, const char* home_variable);

}  // namespace lanewise
