#pragma once

#include <array>
#include <optional>

#include "backends/cpu/rows/walker.hpp"
#include "codegen/llvm/pipelined.hpp"

namespace lanewise::backends::cpu {

/// One thread's work on a call whose passes are software-pipelined. Each tile moves on by one stage
/// when another enters, so a layer norm's loop sums one tile, squares the tile before it and scales
/// the tile before that. Each tile in flight has a walker and scratch of its own.
class RowPipeline {
 public:
  RowPipeline(const RowSchedule& schedule, const Arguments& arguments, char* scratch);
  // Its stages point into it.
  RowPipeline(const RowPipeline&) = delete;
  RowPipeline& operator=(const RowPipeline&) = delete;
  ~RowPipeline() = default;

  void add(std::int64_t tile);
  /// Completes the tiles in flight. Call it last.
  Faults finish();

 private:
  static constexpr std::size_t kDeepest = codegen::llvm::kDeepestPipeline;

  /// `entering` is null while the pipeline drains.
  void advance(RowWalker* entering);

  const RowSchedule& schedule_;
  std::array<std::optional<RowWalker>, kDeepest> walkers_;
  /// The walker that the next tile gets.
  std::size_t next_ = 0;
  /// The walker whose tile is at each stage, or null.
  std::array<RowWalker*, kDeepest> stages_{};
};

}  // namespace lanewise::backends::cpu
