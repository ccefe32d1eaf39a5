#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>

#include "base/function_ref.hpp"
#include "ir/program.hpp"

namespace lanewise::ir {

/// Builds a well-typed program, simplifying as it goes: it folds constants, shares repeated work
/// and drops operations that change no bit. It never reassociates.
class Builder {
 public:
  Builder() = default;
  /// Each Value points to its builder, which therefore stays where it is.
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  virtual ~Builder() = default;

  Id leaf(Primitive primitive, DType dtype, std::uint64_t bits);
  Id apply(Primitive primitive, DType dtype, std::initializer_list<Id> args,
           std::uint64_t bits = 0);
  /// A node of `source`, whose arguments have been replaced by nodes of this builder.
  Id copy(Node node, const Builder& source);
  /// The same value, as one that counts as varying, so that nothing is folded or specialised for
  /// it. If it does not in truth vary, `split` leaves it to the host.
  Id opaque(Id id);

  /// Returns its number, for a Call. `make` is asked only once for each `key` and pair of dtypes.
  std::uint64_t routine(const void* key, DType first, DType second, FunctionRef<Program()> make);

  const Node& operator[](Id id) const { return program_.nodes[id]; }
  /// Whether it can differ between the elements of one call.
  bool varies(Id id) const { return varies_[id]; }

  /// The program may hold nodes that no result needs.
  Program finish(std::vector<Id> results) &&;

 private:
  struct NodeHash {
    std::size_t operator()(const Node& node) const { return hash(node); }
  };

  Id add(const Node& node);
  bool well_typed(const Node& node) const;
  std::optional<Id> fold(const Node& node);
  std::optional<Id> identity(const Node& node) const;
  std::optional<Id> with_constant_mask(const Node& node) const;
  Id intern(const Node& node);

  Program program_;
  std::unordered_map<Node, Id, NodeHash> known_;
  std::vector<bool> varies_;
  std::map<std::tuple<const void*, DType, DType>, std::uint64_t> routines_;
};

}  // namespace lanewise::ir
