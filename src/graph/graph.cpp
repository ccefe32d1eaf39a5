#include "graph/graph.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "graph/reductions.hpp"

namespace lanewise::graph {
namespace {

/// The strides that read `layout` in a loop over `shape`, with 0 wherever it does not move. A
/// dimension of one element is dropped, unless the formula may ask for its index.
void fit_to_loop(const plan::Layout& layout, const plan::Dims& shape, bool keeps_rank,
                 plan::Layout& fitted) {
  fitted.shape.clear();
  fitted.strides.clear();
  fitted.itemsize = layout.itemsize;
  const std::size_t missing = shape.size() - layout.rank();
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] == 1 && !keeps_rank) continue;
    const bool moves = dim >= missing && layout.shape[dim - missing] != 1;
    fitted.shape.push_back(shape[dim]);
    fitted.strides.push_back(moves ? layout.strides[dim - missing] : 0);
  }
  if (!fitted.shape.empty() || keeps_rank) return;
  fitted.shape = {1};
  fitted.strides = {0};
}

/// Whether `fit_to_loop` would give it back, as it does for most arrays.
bool fits_loop(const plan::Layout& layout, const plan::Dims& shape) {
  return !shape.empty() && layout.shape == shape && std::ranges::count(shape, 1) == 0;
}

}  // namespace

bool Settings::operator==(const Settings& other) const {
  const auto fields = [](const Settings& x) {
    return std::tie(x.dialect.framework, x.dialect.default_float, x.config.prefer_block,
                    x.config.limits, x.config.plan_cache, x.threads, x.place);
  };
  return fields(*this) == fields(other);
}

std::size_t Graph::LayoutHash::operator()(const plan::Layout& layout) const {
  Hasher hasher;
  hasher(static_cast<std::uint64_t>(layout.itemsize));
  for (std::size_t dim = 0; dim < layout.rank(); ++dim) {
    hasher(static_cast<std::uint64_t>(layout.shape[dim]));
    hasher(static_cast<std::uint64_t>(layout.strides[dim]));
  }
  return hasher.finish();
}

BufferId Graph::add_buffer(const Buffer& buffer) {
  buffers.push_back(buffer);
  return static_cast<BufferId>(buffers.size() - 1);
}

View Graph::add_temporary(Place place, DType dtype, const plan::Dims& shape) {
  plan::Layout layout{shape, plan::Dims(shape.size()), itemsize(dtype)};
  std::int64_t bytes = layout.itemsize;
  for (std::size_t dim = shape.size(); dim-- > 0; bytes *= shape[dim])
    layout.strides[dim] = shape[dim] == 1 ? 0 : bytes;
  return {add_buffer({place, bytes, false}), dtype, 0, intern(layout)};
}

const plan::Layout* Graph::intern(const plan::Layout& layout) {
  const auto known = layouts_.find(layout);
  return known != layouts_.end() ? &*known : &*layouts_.insert(layout).first;
}

NodeId Graph::add_call(const ops::Formula& formula, const ops::Lowered& lowered, bool can_fail,
                       const Settings& settings, std::vector<Argument> arguments) {
  // A copy has no primitive. Were its length 0, any number of copies would fit in one kernel.
  const std::size_t length =
      std::max<std::size_t>(lowered.kernel.nodes.size() - lowered.inputs.size(), 1);
  Node node{.formula = formula.shared_from_this(),
            .settings = settings,
            .arguments = std::move(arguments),
            .length = static_cast<std::uint32_t>(length),
            .indices = static_cast<std::uint8_t>(lowered.indices.size()),
            .can_fail = can_fail};
  for (std::uint32_t i = 0; i < node.arguments.size(); ++i) {
    Argument& argument = node.arguments[i];
    argument.is_table = formula.table_at(i) != nullptr;
    if (argument.reads() && !argument.is_table && !std::ranges::binary_search(lowered.inputs, i))
      argument.kind = Argument::Kind::Unread;
    argument.is_zero_dim = argument.is_array() && argument.view.layout->rank() == 0;
  }
  // One view cannot be both a table and fitted to the loop, so such a call stays as it is.
  if (std::ranges::any_of(formula.tables, &ops::Table::is_broadcast)) {
    node.can_fail = true;
    return add(std::move(node));
  }
  if (formula.rows && !widen_reduced_results(*this, node)) return add(std::move(node));
  const plan::Dims& shape = node.shape();
  plan::Layout fitted;
  for (Argument& argument : node.arguments) {
    if (!argument.is_array() || argument.is_table || fits_loop(*argument.view.layout, shape))
      continue;
    fit_to_loop(*argument.view.layout, shape, node.indices != 0, fitted);
    argument.view.layout = intern(fitted);
  }
  if (formula.rows) fit_rows_to_loop(*this, node, shape);
  return add(std::move(node));
}

NodeId Graph::add_foreign(std::vector<Argument> arguments) {
  return add({.arguments = std::move(arguments)});
}

bool Graph::keep_only(const std::vector<bool>& marked) {
  return std::erase_if(nodes, [&](const Node& node) {
           return !marked[static_cast<std::size_t>(&node - nodes.data())];
         }) != 0;
}

NodeId Graph::add(Node node) {
  const auto id = static_cast<NodeId>(nodes.size());
  node.origins = {id};
  nodes.push_back(std::move(node));
  return id;
}

std::span<Operand> operands_of(const Graph& graph, const Node& call,
                               FunctionRef<char*(BufferId)> address_of, std::span<Operand> room) {
  // By PyTorch's rules, 0-d inputs do not broadcast to an output of shape (1,).
  bool has_dimensions = call.indices != 0 || call.shape() != plan::Dims{1};
  auto operand = room.begin();
  for (const Argument& argument : call.arguments) {
    if (!argument.is_array()) {
      *operand = Operand::scalar(argument.number);
      operand++->stand_in = argument.variable;
      continue;
    }
    const View& view = argument.view;
    const plan::Layout& layout = argument.reduced != nullptr ? *argument.reduced : *view.layout;
    const bool is_zero_dim = argument.writes() ? !has_dimensions : argument.is_zero_dim;
    has_dimensions = has_dimensions || !(is_zero_dim || argument.is_table);
    const bool is_unread = argument.kind == Argument::Kind::Unread;
    // As an integer, since a buffer that has no memory yet may have a made-up address.
    const std::uintptr_t address = is_unread
                                       ? 0
                                       : reinterpret_cast<std::uintptr_t>(address_of(view.buffer)) +
                                             static_cast<std::uintptr_t>(view.offset);
    *operand++ =
        Operand::array(reinterpret_cast<char*>(address),  // NOLINT(performance-no-int-to-ptr)
                       view.dtype, std::span(layout.shape).first(is_zero_dim ? 0 : layout.rank()),
                       layout.strides.data(), 1, true, graph.buffers[view.buffer].place);
  }
  return {room.begin(), operand};
}

}  // namespace lanewise::graph
