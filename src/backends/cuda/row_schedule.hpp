#pragma once

#include "backends/cuda/schedule.hpp"
#include "plan/rows.hpp"

namespace lanewise::backends::cuda {

/// How a call that reduces is shared among blocks and threads. It holds for every variant that can
/// serve the call, and changes no bit of a result.
class RowSharing {
 public:
  /// `fixed` is as in a Work. It borrows `kernel` and `loops`.
  RowSharing(const ir::Program& kernel, const plan::RowLoops& loops, std::vector<Access> fixed);

  /// Those that can serve the call, the fastest first.
  std::vector<Variant> variants(bool shared) const;
  /// Refuses a call whose arguments no launch can take.
  Schedule schedule(Variant variant, std::size_t stage) const;

  const codegen::cuda::Folding& folding() const { return folding_; }
  std::size_t passes() const { return passes_; }
  /// With chunks, a launch for each pass, and then one for the reduced outputs.
  std::size_t stages() const;
  /// For the chunks' states.
  std::int64_t scratch_bytes() const;
  /// Adjacent threads have adjacent rows.
  bool is_across() const { return is_across_; }
  bool is_wide() const { return is_wide_; }

 private:
  std::int64_t tiles(std::uint32_t lane_bits) const;
  /// For a lane, were its row one chunk.
  std::int64_t steps_over(std::int64_t length, std::uint32_t lane_bits) const;
  void choose_lanes();
  void choose_chunks();

  const ir::Program& kernel_;
  const plan::RowLoops& loops_;
  std::vector<Access> access_;
  int run_ = 1;
  std::size_t passes_ = 0;
  std::size_t folds_ = 0;
  bool is_across_ = false;
  bool is_wide_ = false;
  codegen::cuda::Folding folding_{};
};

}  // namespace lanewise::backends::cuda
