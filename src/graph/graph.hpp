#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <unordered_set>
#include <vector>

#include "base/function_ref.hpp"
#include "base/operand.hpp"
#include "lanewise/config.hpp"
#include "ops/formula.hpp"
#include "ops/lowered.hpp"
#include "ops/promotion.hpp"
#include "plan/layout.hpp"

// Work on arrays, in the order that a program asked for it and before any planning. A graph holds
// no address and runs nothing: its owner gives each buffer memory, and carries out the nodes.
namespace lanewise::graph {

using BufferId = std::uint32_t;
/// A node's position in its graph.
using NodeId = std::uint32_t;

/// Memory that no other buffer shares. Arrays that overlap are views of one buffer.
struct Buffer {
  Place place{};
  /// For a buffer that the owner has yet to allocate, its size. Otherwise 0.
  std::int64_t bytes = 0;
  /// What it holds after the last node will be read. A store to any other buffer may be dropped.
  bool is_kept = true;
  /// Set by the fuser, for a temporary whose readers now find the same values in another buffer.
  std::optional<BufferId> replaced_by{};
};

/// An array in a buffer.
struct View {
  BufferId buffer = 0;
  DType dtype = DType::Bool;
  /// Of the first element, in bytes. It may be negative.
  std::int64_t offset = 0;
  /// From `Graph::intern`, so equal layouts have one address.
  const plan::Layout* layout = nullptr;

  bool operator==(const View&) const = default;
};

struct Argument {
  enum class Kind : std::uint8_t {
    Read,
    Write,
    /// An array whose dtype matters and whose elements do not, as in `zeros_like`.
    Unread,
    Number,
  };

  Kind kind = Kind::Number;
  /// The array was 0-d, which type promotion goes by. Its view has the node's shape all the same.
  bool is_zero_dim = false;
  /// Any element of the call may read any of the view's, so the view keeps its own shape.
  bool is_table = false;
  /// Not 0 for a number that changes between runs. `number` is then only a sample.
  std::uint32_t variable = 0;
  View view{};
  Scalar number{};
  /// For a reduced result: its layout with size 1 along the reduced axes. Its view has the node's
  /// shape all the same, with a stride of 0 there, just as the view of a call that broadcasts it.
  const plan::Layout* reduced = nullptr;

  static Argument read(const View& array) { return {.kind = Kind::Read, .view = array}; }
  static Argument write(const View& array) { return {.kind = Kind::Write, .view = array}; }
  static Argument of(Scalar value, std::uint32_t variable = 0) {
    return {.variable = variable, .number = value};
  }

  bool reads() const { return kind == Kind::Read; }
  bool writes() const { return kind == Kind::Write; }
  bool is_array() const { return kind != Kind::Number; }
};

/// How a call is to run. Only calls with equal settings share a kernel.
struct Settings {
  ops::Dialect dialect{};
  Config config{};
  int threads = 1;
  Place place{};

  bool operator==(const Settings& other) const;
};

/// A call of a formula, or foreign work such as a matrix product, of which the graph knows only
/// what it reads and writes.
struct Node {
  /// Null for foreign work.
  std::shared_ptr<const ops::Formula> formula{};
  Settings settings{};
  /// For a call: one for each parameter, then one for each result, and all views have one shape.
  std::vector<Argument> arguments{};
  /// The nodes, as they were added, whose work this does. Of many repeats of a call, the first few.
  std::vector<NodeId> origins{};
  /// About how many primitives its kernel has, not counting loads.
  std::uint32_t length = 0;
  /// How many indices of the element the formula reads. With any, its shape cannot change.
  std::uint8_t indices = 0;
  /// How many reductions the formula has.
  std::uint8_t reductions = 0;
  /// Its kernel can find an error in the values, so it is never dropped, sliced or joined.
  bool can_fail = false;

  bool has_tables() const { return formula && !formula->tables.empty(); }
  bool is_foreign() const { return formula == nullptr; }
  /// Whether its formula has rows. Their axes count in `shape`, which then cannot change.
  bool has_rows() const { return formula != nullptr && formula->rows.has_value(); }
  /// Of a call.
  const plan::Dims& shape() const { return arguments.back().view.layout->shape; }
};

class Graph {
 public:
  Graph() = default;
  // Views point into it.
  Graph(Graph&&) = default;
  Graph& operator=(Graph&&) = default;
  ~Graph() = default;

  BufferId add_buffer(const Buffer& buffer);
  /// A new buffer that is not kept, as one dense row-major array.
  View add_temporary(Place place, DType dtype, const plan::Dims& shape);
  const plan::Layout* intern(const plan::Layout& layout);

  /// For a call that has passed its checks, and has elements. `arguments` reads each array input
  /// and writes each output, in its own shape. An output may overlap an input, which is then read
  /// first. `formula` must be owned by a shared pointer.
  NodeId add_call(const ops::Formula& formula, const ops::Lowered& lowered, bool can_fail,
                  const Settings& settings, std::vector<Argument> arguments);
  /// Foreign nodes keep their order, and are never dropped.
  NodeId add_foreign(std::vector<Argument> arguments);
  /// Drops the nodes that are not marked, and returns whether there were any.
  bool keep_only(const std::vector<bool>& marked);

  std::vector<Buffer> buffers;
  /// In the order that they run.
  std::vector<Node> nodes;

 private:
  struct LayoutHash {
    std::size_t operator()(const plan::Layout& layout) const;
  };

  NodeId add(Node node);

  std::unordered_set<plan::Layout, LayoutHash> layouts_;
};

/// Describes a call's arguments for the engine, in the first places of `room`. `address_of` gives a
/// buffer's address. A variable's operand has the variable as its `stand_in`.
std::span<Operand> operands_of(const Graph& graph, const Node& call,
                               FunctionRef<char*(BufferId)> address_of, std::span<Operand> room);

}  // namespace lanewise::graph
