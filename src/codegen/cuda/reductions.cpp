#include <set>

#include "base/text.hpp"
#include "codegen/cuda/fold_prelude.hpp"
#include "codegen/cuda/walks.hpp"
#include "ir/passes.hpp"

namespace lanewise::codegen::cuda {
namespace {

using ir::Fold;
using ir::Passes;
using Home = Passes::Home;

/// The prelude's struct for a fold of this dtype.
std::string type_of(Fold fold, DType dtype) {
  if (fold <= Fold::Product) {
    return fmt::format("Arithmetic<{}, {}>", is_float(dtype) ? c::value_type(dtype) : "u64",
                       fold == Fold::Product);
  }
  const std::uint64_t sign = std::uint64_t{1} << (8 * itemsize(dtype) - 1);
  std::uint64_t flip = !is_float(dtype) && is_signed(dtype) ? sign : 0;
  if (fold == Fold::Min || fold == Fold::ArgMin)
    flip ^= is_float(dtype) ? sign : dtype == DType::Bool ? 1 : sign | (sign - 1);
  const int fraction = dtype == DType::Float64 ? 52 : is_float(dtype) ? 23 : 0;
  return fmt::format("{}Greatest<{}, u{}, {:#x}u, {:#x}u>", fold >= Fold::ArgMax ? "First" : "",
                     c::value_type(dtype), itemsize(dtype) == 8 ? 64 : 32, flip,
                     (std::uint64_t{1} << fraction) - 1);
}

/// In its text, for the node numbered N, `rN` is the value for the thread's row and `tN[i]` the
/// value for element `i` of its run. `xK` is that run of operand K.
class PassWriter {
 public:
  PassWriter(const ir::Program& kernel, const Operands& operands, const Variant& variant,
             const c::Dialect& dialect)
      : kernel_(kernel),
        operands_(operands),
        dialect_(dialect),
        inputs_(operands.all().size() - kernel.results.size()),
        holds_(variant.holds_rows()),
        cut_(cut_passes(kernel, variant.reduced_results(kernel), holds_)) {}

  std::string write() && {
    if (holds_) body_ += "  const Run run(a, Sweep(f, seat, 0, 1, f.length), 0);\n";
    // An output may lie where these do.
    for (const Passes::Source& input : cut_.finish.inputs) {
      if (input.home == Home::Array) load_first(operand_of(input.id));
    }
    for (std::size_t pass = 0; pass < cut_.passes.size(); ++pass)
      holds_ ? write_held(pass) : write_swept(pass);
    write_finish();
    return fmt::format(R"({}
INLINE u32 run(const Arguments& a, Index block) {{
{}  const Folding& f = a.folding;
  const Seat seat = seat_of(f, block);
  const Offsets<1> row = locate<1>(a, f.position_rank, a.head.rank, seat.row, 1);
{}{}  u32 faults = 0;
{}  return faults;
}}
)",
                       functions_, operands_.declarations(),
                       operands_.lines(1,
                                       [](const Operands::One& x) {
                                         return x.access == Access::Single ? ""
                                                                           : "p@ += row.at[0][@];";
                                       }),
                       variables(), body_);
  }

 private:
  const Operands::One& operand_of(ir::Id input) const {
    return operands_.all()[kernel_.nodes[input].bits];
  }
  std::string_view storage_of(ir::Id id) const { return c::storage_type(kernel_.nodes[id].dtype); }

  std::string variables() const {
    std::string out;
    for (const ir::Id id : of_rows_) {
      const ir::Node& node = kernel_.nodes[id];
      const bool is_length =
          node.primitive == ir::Primitive::Reduce && static_cast<Fold>(node.bits) == Fold::Length;
      out += fmt::format("  {} r{}{};\n", storage_of(id), id, is_length ? " = f.length" : "");
    }
    for (const ir::Id id : of_elements_)
      out += fmt::format("  {} t{}[kRun];\n", storage_of(id), id);
    return out;
  }

  /// An expression for a value, at element `i` of the run or else at the row's first.
  std::string value_of(Passes::Source source, bool is_per_element) {
    if (source.home != Home::Array) {
      (source.home == Home::Row ? of_rows_ : of_elements_).insert(source.id);
      return source.home == Home::Row ? fmt::format("r{}", source.id)
                                      : fmt::format("t{}[i]", source.id);
    }
    const auto& [k, dtype, access, is_output] = operand_of(source.id);
    if (access == Access::Single) return fmt::format("x{}", k);
    if (!is_per_element) return fmt::format("first{}", k);
    return access == Access::Index ? fmt::format("p{0} + run.offset(a, {0}, i)", k)
                                   : fmt::format("x{}[i]", k);
  }

  void load_first(const Operands::One& operand) {
    if (operand.access == Access::Single) return;
    body_ += fmt::format("  const auto first{0} = {1}p{0};\n", operand.number,
                         operand.access == Access::Index ? "" : "*");
  }

  /// Defines a function for the kernel, and returns the call of it, less its last parenthesis.
  std::string call_of(const Passes::Kernel& cut, bool is_per_element) {
    const std::string name = fmt::format("part{}", parts_++);
    functions_ +=
        fmt::format("namespace {} {{\n{}}}\n", name, c::print_element(cut.program, dialect_));
    std::string call = name + "::element(uniforms";
    if (cut.program.has(ir::Primitive::Load)) {
      call += fmt::format(", Lanes<u64, {}>{{{{", cut.inputs.size());
      for (const auto& [id, home] : cut.inputs)
        call += home == Home::Array ? fmt::format("a.data[{}], ", operand_of(id).number) : "0, ";
      call += "}}.at";
    }
    for (const Passes::Source& input : cut.inputs) call += ", " + value_of(input, is_per_element);
    for (const ir::Id id : cut.stored)
      call += ", " + value_of({id, is_per_element ? Home::Tile : Home::Row}, is_per_element);
    return call;
  }

  void write_per_row(const Passes::Kernel& cut) {
    if (!cut.is_idle())
      body_ += fmt::format("  faults |= {}) & (seat.has_row ? ~0u : 0);\n", call_of(cut, false));
  }

  /// Loads the pass's runs, unless they are still held.
  void write_loads(const Passes::Pass& pass) {
    if (!holds_) loaded_.clear();
    std::vector<Passes::Source> sources = pass.per_element.inputs;
    for (const Passes::Reduce& fold : pass.folds) sources.push_back(fold.argument);
    for (const auto& [id, home] : sources) {
      if (home != Home::Array || operand_of(id).access != Access::Strided) continue;
      if (const std::size_t k = operand_of(id).number; loaded_.insert(k).second)
        body_ += fmt::format("    Vectors<{1}> x{0};\n    load_run(a, run, {0}, p{0}, x{0});\n", k,
                             storage_of(id));
    }
  }

  void write_elements(const Passes::Kernel& cut) {
    if (cut.is_idle()) return;
    std::string call = call_of(cut, true);
    std::string stores;
    for (const auto& [k, dtype, access, is_output] : operands_.all()) {
      if (!is_output || access == Access::Reduced || !writes_outputs(cut)) continue;
      body_ += fmt::format("    Lanes<{}, kRun> y{};\n", c::storage_type(dtype), k);
      call += fmt::format(", y{}.at[i]", k);
      stores += fmt::format("    store_run(a, run, {0}, p{0}, y{0});\n", k);
    }
    body_ += fmt::format(R"(#pragma unroll
    for (int i = 0; i < kRun; ++i)
      faults |= {}) & (i < run.count ? ~0u : 0);
{})",
                         call, stores);
  }

  static bool writes_outputs(const Passes::Kernel& cut) {
    return cut.program.results.size() > cut.stored.size();
  }

  /// Names the fold's struct `FoldN`, and returns the expression for the state of the run.
  std::string over_run(const Passes::Reduce& fold) {
    functions_ += fmt::format("typedef {} Fold{};\n",
                              type_of(fold.fold, kernel_.nodes[fold.argument.id].dtype), fold.id);
    of_rows_.insert(fold.id);
    return fmt::format("over_run<Fold{}>(run, [&](int i) {{ return {}; }})", fold.id,
                       value_of(fold.argument, true));
  }

  void write_held(std::size_t index) {
    // All loads are in flight together.
    for (const Passes::Pass& pass : cut_.passes) write_loads(pass);
    const Passes::Pass& pass = cut_.passes[index];
    write_per_row(pass.per_row);
    write_elements(pass.per_element);
    for (const Passes::Reduce& fold : pass.folds) {
      body_ += fmt::format(
          "  r{0} = Fold{0}::drop(over_block<Fold{0}>(f, over_warp<Fold{0}>(f, {1})));\n", fold.id,
          over_run(fold));
    }
  }

  /// With chunks, the pass of this stage ends the kernel, and earlier passes are read from scratch.
  void write_swept(std::size_t index) {
    const Passes::Pass& pass = cut_.passes[index];
    const auto for_folds = [&](std::string_view pattern) {
      std::size_t number = folds_;
      for (const Passes::Reduce& fold : pass.folds)
        body_ += fmt::format(fmt::runtime(pattern), fold.id, number++);
    };
    write_per_row(pass.per_row);
    for_folds("  Tally<Fold{0}> tally{0};\n");
    body_ += fmt::format("  if (f.stage > {}) {{\n", index);
    for_folds("    add_chunks(a, seat, {1}, tally{0});\n");
    body_ += R"(  } else {
   const Sweep sweep(f, seat, seat.chunk, f.steps, f.length);
#pragma unroll 1
   for (u32 step = 0; step < sweep.steps; ++step) {
    const Run run(a, sweep, step);
)";
    write_loads(pass);
    write_elements(pass.per_element);
    for (const Passes::Reduce& fold : pass.folds)
      body_ += fmt::format("    tally{}.add(f, {});\n", fold.id, over_run(fold));
    body_ += "   }\n  }\n";
    for_folds("  const auto state{0} = tally{0}.total(f);\n  r{0} = Fold{0}::drop(state{0});\n");
    body_ += fmt::format("  if (f.stage == {}) {{\n", index);
    for_folds(
        "    if (seat.has_row && seat.lane == 0)\n"
        "      *partial<Fold{0}::State>(a, seat, {1}, seat.chunk) = state{0};\n");
    body_ += "    return faults;\n  }\n";
    folds_ += pass.folds.size();
  }

  void write_finish() {
    write_per_row(cut_.finish);
    std::string stores;
    for (std::size_t i = 0; i < kernel_.results.size(); ++i) {
      if (operands_.all()[inputs_ + i].access != Access::Reduced) continue;
      stores += fmt::format("    *p{} = {};\n", inputs_ + i,
                            value_of({kernel_.results[i], Home::Row}, false));
    }
    if (stores.empty()) return;
    // A reduced output may replace an input that the row's other lanes are still to read.
    if (inputs_ > 1 || kernel_.results.size() > 1) body_ += "  __syncthreads();\n";
    body_ += fmt::format("  if (seat.has_row && seat.lane == 0) {{\n{}  }}\n", stores);
  }

  const ir::Program& kernel_;
  const Operands& operands_;
  const c::Dialect& dialect_;
  std::size_t inputs_;
  bool holds_;
  Passes cut_;

  std::string functions_;
  std::string body_;
  std::size_t parts_ = 0;
  std::size_t folds_ = 0;
  std::set<ir::Id> of_rows_;
  std::set<ir::Id> of_elements_;
  /// The operands whose runs are in scope.
  std::set<std::size_t> loaded_;
};

}  // namespace

std::string emit_reduction(const ir::Program& kernel, const Operands& operands,
                           const Variant& variant, const c::Dialect& dialect) {
  const int run = geometry_of(kernel, variant).lanes;
  return fmt::format(
      "constexpr int kOperands = {}, kRun = {}, kPlaces = {}, kLevels = {}, kStateBytes = {};\n"
      "{}{}{}\n{}",
      operands.all().size(), run, variant.walk == Walk::ScatteredRows ? run : 1,
      std::bit_width(most_steps(variant.wide)), kStateBytes, kFolds, kSeats, kTrees,
      PassWriter(kernel, operands, variant, dialect).write());
}

}  // namespace lanewise::codegen::cuda
