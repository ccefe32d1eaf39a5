#pragma once

#include "backends/executable.hpp"
#include "call/call.hpp"
#include "ir/hoist.hpp"

namespace lanewise::call {

struct CachedPlan;

/// One kernel of a plan. All the stages of a plan take the call's uniforms.
struct Stage {
  std::shared_ptr<backends::Executable> executable;
  /// For each operand of its iteration: an operand of the call's iteration, or past those, one of
  /// the plan's temporaries.
  std::vector<std::uint32_t> operands;
};

/// A dense array in a plan's scratch memory, which one stage writes and later stages read.
struct Temporary {
  DType dtype;
  std::int64_t elements;
  /// In bytes.
  std::size_t offset;
};

struct StageList {
  /// In the order that they run. Unless the call reduces, only the last writes its outputs.
  std::vector<Stage> stages;
  std::vector<Temporary> temporaries;
  std::size_t scratch_bytes = 0;
  /// The sum of the stages' efforts.
  double nanoseconds = 0;
  /// The stages' kernels. Null if nothing was hoisted.
  std::shared_ptr<const ir::Stages> cut;

  StageList() = default;
  explicit StageList(Stage only);

  bool writes_outputs(const Stage& stage) const { return !cut || &stage == &stages.back(); }
};

/// Gives a plan that has elements its stages for `target`, without their code.
void add_stages(CachedPlan& plan, const Call& call, Target target);

/// For a record: the stages that a large call with the same kinds of layout would have, unless that
/// is one stage. The plan's code must not be loaded yet.
std::optional<StageList> stages_when_large(const CachedPlan& plan, const Call& call);

/// For messages: an operand of a stage.
std::string operand_name(const CachedPlan& plan, const ops::Formula& formula,
                         std::uint32_t operand);

}  // namespace lanewise::call
