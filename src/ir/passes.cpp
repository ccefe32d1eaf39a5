#include "ir/passes.hpp"

#include <algorithm>
#include <limits>
#include <optional>

#include "base/function_ref.hpp"
#include "ir/canonical.hpp"
#include "ir/cost.hpp"
#include "ir/split.hpp"

namespace lanewise::ir {
namespace {

class PassCutter {
 public:
  PassCutter(const Program& program, const std::vector<bool>& is_reduced)
      : program_(program), order_(walk_order(program)) {
    for (const Node& node : program.nodes) classify(node);
    for (std::size_t i = 0; i < program.results.size(); ++i)
      (is_reduced[i] ? row_outputs_ : element_outputs_).push_back(program.results[i]);
    std::size_t count = 0;
    for (const Id id : order_) count = std::max(count, facts_[id].depth);
    for (const Id id : element_outputs_) count = std::max(count, facts_[id].depth + 1);
    cut_.passes.resize(count);
    for (const Id id : order_) {
      const Node& node = program.nodes[id];
      if (!is_fold(node)) continue;
      const Id argument = node.args[0];
      cut_.passes[facts_[id].depth - 1].folds.push_back(
          {id,
           static_cast<Fold>(node.bits),
           {argument, is_input(argument) ? Passes::Home::Array : Passes::Home::Tile}});
    }
  }

  Passes cut(bool keeps) && {
    if (keeps) find_first_passes();
    // From the last, since a pass stores what later ones read.
    for (std::size_t pass = cut_.passes.size(); pass-- > 0;) cut_pass(pass);
    cut_.finish = row_kernel(row_outputs_);
    return std::move(cut_);
  }

 private:
  static constexpr std::size_t kNever = std::numeric_limits<std::size_t>::max();
  /// In operations. A cheaper value is computed again, which beats a store and a load.
  static constexpr double kWorthKeeping = 8;

  struct Facts {
    /// How many passes must end before it is known.
    std::size_t depth = 0;
    bool is_per_element = false;
    /// It depends on the elements only through reductions.
    bool is_per_row = false;
    /// Of computing it for an element, up to kWorthKeeping.
    double cost = 0;
    /// An Input that it reads for each element, and whether it reads others.
    std::optional<Id> input{};
    bool reads_several = false;
    /// For a value that is kept.
    std::size_t first_pass = kNever;
  };

  static bool is_fold(const Node& node) {
    return node.primitive == Primitive::Reduce && static_cast<Fold>(node.bits) != Fold::Length;
  }
  bool is_input(Id id) const { return program_.nodes[id].primitive == Primitive::Input; }
  bool is_reduce(Id id) const { return program_.nodes[id].primitive == Primitive::Reduce; }

  void classify(const Node& node) {
    Facts own{.is_per_element = node.primitive == Primitive::Input};
    if (own.is_per_element) own.input = static_cast<Id>(facts_.size());
    for (const Id arg : node.arguments()) {
      if (!own.input) own.input = facts_[arg].input;
      own.reads_several |=
          facts_[arg].reads_several || (facts_[arg].input && facts_[arg].input != own.input);
      own.depth = std::max(own.depth, facts_[arg].depth);
      own.is_per_element |= facts_[arg].is_per_element;
      own.is_per_row |= facts_[arg].is_per_row;
      own.cost += facts_[arg].cost;
    }
    if (node.primitive == Primitive::Reduce)
      own = {.depth = is_fold(node) ? own.depth + 1 : 0, .is_per_row = true};
    // A complex number cannot be loaded and then stored whole, so only its parts are per row.
    own.is_per_row &= !own.is_per_element && !is_complex(node.dtype);
    own.cost = own.is_per_element
                   ? std::min(own.cost + operations_of(program_, node, 1), kWorthKeeping)
                   : 0;
    facts_.push_back(own);
  }

  /// What a pass must give: the arguments of its folds, and perhaps the outputs.
  std::vector<Id> roots_of(std::size_t pass) const {
    std::vector<Id> roots;
    for (const Passes::Reduce& fold : cut_.passes[pass].folds) roots.push_back(fold.argument.id);
    if (pass + 1 == cut_.passes.size())
      roots.insert(roots.end(), element_outputs_.begin(), element_outputs_.end());
    return roots;
  }

  void find_first_passes() {
    const auto need = [&](Id id, std::size_t pass) {
      if (facts_[id].cost >= kWorthKeeping)
        facts_[id].first_pass = std::min(facts_[id].first_pass, pass);
    };
    for (std::size_t pass = 0; pass < cut_.passes.size(); ++pass) {
      for (const Id root : roots_of(pass)) need(root, pass);
      // What is folded is at hand anyway, and one load of it beats a load of each array.
      for (const Passes::Reduce& fold : cut_.passes[pass].folds) {
        Facts& folded = facts_[fold.argument.id];
        if (folded.reads_several) folded.first_pass = std::min(folded.first_pass, pass);
      }
    }
    for (std::size_t id = facts_.size(); id-- > 0;) {
      for (const Id arg : program_.nodes[id].arguments()) need(arg, facts_[id].first_pass);
    }
  }

  static void add_once(std::vector<Id>& ids, Id id) {
    if (std::ranges::count(ids, id) == 0) ids.push_back(id);
  }

  void cut_pass(std::size_t index) {
    Passes::Pass& pass = cut_.passes[index];
    const auto is_kept = [&](Id id) { return facts_[id].first_pass < index; };
    const auto ask_for = [&](Id id) {
      add_once(is_kept(id) ? cut_.passes[facts_[id].first_pass].per_element.stored
                           : pass.per_element.stored,
               id);
    };
    for (const Passes::Reduce& fold : pass.folds) {
      if (fold.argument.home == Passes::Home::Tile) ask_for(fold.argument.id);
    }
    const bool is_last = index + 1 == cut_.passes.size();
    pass.per_element =
        extract(pass.per_element.stored, is_last ? element_outputs_ : std::vector<Id>{},
                [&](Id id) { return facts_[id].is_per_row || is_kept(id); });
    std::vector<Id> of_rows;
    for (const Passes::Source& input : pass.per_element.inputs) {
      if (input.home == Passes::Home::Tile) ask_for(input.id);
      if (input.home == Passes::Home::Row) of_rows.push_back(input.id);
    }
    pass.per_row = row_kernel(of_rows);
  }

  Passes::Kernel row_kernel(std::span<const Id> wanted) const {
    std::vector<Id> stored;
    for (const Id id : wanted) {
      if (!is_reduce(id)) add_once(stored, id);
    }
    return extract(stored, {}, [&](Id id) { return is_reduce(id); });
  }

  /// The kernel that computes these nodes, and loads each Input and each node that `is_loaded`.
  Passes::Kernel extract(const std::vector<Id>& stored, const std::vector<Id>& outputs,
                         FunctionRef<bool(Id)> is_loaded) const {
    std::vector<Id> roots = stored;
    roots.insert(roots.end(), outputs.begin(), outputs.end());
    std::vector<bool> is_live(facts_.size());
    for (const Id root : roots) is_live[root] = true;
    for (auto id = static_cast<Id>(facts_.size()); id-- > 0;) {
      if (!is_live[id] || is_loaded(id)) continue;
      for (const Id arg : program_.nodes[id].arguments()) is_live[arg] = true;
    }

    Passes::Kernel kernel{.program = {}, .inputs = {}, .stored = stored};
    std::vector<Node> nodes = program_.nodes;
    for (const Id id : order_) {
      if (!is_live[id] || !(is_input(id) || is_loaded(id))) continue;
      nodes[id] = {Primitive::Input, nodes[id].dtype, {}, kernel.inputs.size()};
      const auto computed = facts_[id].is_per_row ? Passes::Home::Row : Passes::Home::Tile;
      kernel.inputs.push_back({id, is_input(id) ? Passes::Home::Array : computed});
      const Node& node = program_.nodes[id];
      kernel.is_fixed.push_back(is_input(id) ? program_.is_table(node.bits)
                                             : is_reduce(id) && !is_fold(node));
    }
    kernel.program = prune({std::move(nodes), std::move(roots), program_.routines});
    return kernel;
  }

  const Program& program_;
  std::vector<Id> order_;
  std::vector<Facts> facts_;
  std::vector<Id> row_outputs_;
  std::vector<Id> element_outputs_;
  Passes cut_;
};

}  // namespace

Passes cut_passes(const Program& program, const std::vector<bool>& is_reduced, bool keeps) {
  return PassCutter(program, is_reduced).cut(keeps);
}

}  // namespace lanewise::ir
