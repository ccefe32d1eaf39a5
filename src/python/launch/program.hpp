#pragma once

#include "program/program.hpp"
#include "python/launch/signature.hpp"

namespace lanewise::python {

/// A prepared Python function. Make it with runtime::make_retiring. All of it needs the GIL.
class Program {
 public:
  Program(program::PreparedCalls recording, ProgramSignature signature,
          const std::shared_ptr<program::Context>& context);

  const program::PreparedProgram& engine() const { return *program_; }

  /// Returns the signature's results as a list, or else just the first, or None if it has none.
  /// `self` is this program.
  static nanobind::object launch(const std::shared_ptr<Program>& self, nanobind::handle arguments,
                                 bool as_list);

 private:
  using LaunchPool = program::LaunchPool<Held>;
  class Binding;

  ProgramSignature signature_;
  /// A launch that runs at once then uses PyTorch's threads, as a direct call does.
  bool has_tensors_;
  std::unique_ptr<program::PreparedProgram> program_;
  LaunchPool launches_;
  /// Room for a launch's values, unless one is using it.
  std::vector<nanobind::object> spare_values_;
};

}  // namespace lanewise::python
