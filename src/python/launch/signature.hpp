#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/framework.hpp"
#include "plan/layout.hpp"
#include "python/arrays/held.hpp"

namespace lanewise::python {

/// How a launch's Python arguments become the engine's arrays and numbers. It numbers the values of
/// a launch: first the arrays and numbers among the arguments, then those of the derivations.
struct ProgramSignature {
  /// An argument or an item of one, in the order of a walk that visits a list before its items.
  struct Part {
    enum class Kind : std::uint8_t { List, Array, Number, Selector };

    Kind kind;
    std::string name;
    std::size_t length = 0;
    Framework framework = Framework::NumPy;
    nanobind::object selector{};
  };

  /// A value that is `function` of earlier ones. With none of those, it is `function` itself.
  struct Derivation {
    nanobind::object function{};
    std::vector<std::uint32_t> sources{};
    /// If set, the value is instead a new array of this framework, for the engine's next result.
    std::optional<Framework> new_array{};
  };

  /// An array that kernels use and that is not an argument.
  struct Pinned {
    Held held;
    const char* address;
    DType dtype;
    /// The strides are in the framework's own units.
    plan::Dims shape;
    plan::Dims strides;
    bool written;
  };

  std::size_t arguments = 0;
  std::vector<Part> parts;
  std::vector<Derivation> derivations;
  std::uint32_t values = 0;
  /// The value behind each of the engine's numbers.
  std::vector<std::uint32_t> numbers;
  /// The values that a launch returns.
  std::vector<std::uint32_t> results;
  std::vector<Pinned> pinned;
};

}  // namespace lanewise::python
