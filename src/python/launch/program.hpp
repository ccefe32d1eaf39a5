#pragma once

#include "engine/program/program.hpp"
#include "python/launch/signature.hpp"

namespace lanewise::python {

/// A prepared Python function. Make it with runtime::make_retiring. All of it needs the GIL.
class Program {
 public:
  Program(engine::Recording recording, ProgramSignature signature,
          const std::shared_ptr<engine::Context>& context);

  const engine::Program& engine() const { return *program_; }

  /// Returns the signature's results. `self` is this program.
  static nanobind::object launch(const std::shared_ptr<Program>& self, nanobind::handle arguments);

 private:
  using Tickets = engine::Tickets<Held>;
  class Binding;

  ProgramSignature signature_;
  std::unique_ptr<engine::Program> program_;
  Tickets tickets_;
  /// Room for a launch's values, unless one is using it.
  std::vector<nanobind::object> spare_values_;
};

}  // namespace lanewise::python
