#include "backends/cpu/runs.hpp"

#include <algorithm>
#include <numeric>

#include "backends/cpu/item.hpp"
#include "base/arithmetic.hpp"

namespace lanewise::backends::cpu {
namespace {

constexpr double kFarBytes = 512 << 10;
constexpr std::int64_t kLearntRun = 64 << 10;
constexpr std::int64_t kMostPrefetchedLines = 512;

/// The dimensions along which the operand moves, from the least stride.
std::vector<std::size_t> by_stride(const plan::Dims& strides) {
  std::vector<std::size_t> order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t dim) { return strides[dim] == 0; });
  std::ranges::sort(order, {}, [&](std::size_t dim) { return std::abs(strides[dim]); });
  return order;
}

bool goes_on(std::int64_t run_bytes, std::int64_t stride) {
  return std::abs(stride) < run_bytes + kCacheLine;
}

}  // namespace

Run run_of(const plan::Iteration& iteration, std::size_t operand, const plan::Dims& extents) {
  const plan::Iteration::Operand& walked = iteration.operands[operand];
  Run run{walked.itemsize, 1, std::nullopt};
  for (const std::size_t dim : by_stride(walked.strides)) {
    if (!goes_on(run.bytes, walked.strides[dim])) break;
    run.bytes += std::abs(walked.strides[dim]) * (extents[dim] - 1);
    run.elements *= extents[dim];
    if (!run.next && extents[dim] < iteration.shape[dim]) run.next = dim;
  }
  return run;
}

double footprint(const plan::Iteration& iteration, std::size_t operand) {
  const plan::Iteration::Operand& walked = iteration.operands[operand];
  if (walked.is_index) return 0;
  const Run run = run_of(iteration, operand, iteration.shape);
  double runs = 1 / static_cast<double>(run.elements);
  for (const std::size_t dim : by_stride(walked.strides))
    runs *= static_cast<double>(iteration.shape[dim]);
  return runs * static_cast<double>(round_up(run.bytes, kCacheLine));
}

bool is_far(const plan::Iteration& iteration, std::size_t operand) {
  return footprint(iteration, operand) > kFarBytes;
}

bool jumps(const plan::Iteration& iteration, std::size_t operand) {
  const plan::Iteration::Operand& walked = iteration.operands[operand];
  std::int64_t bytes = walked.itemsize;
  bool rises = true;
  for (std::size_t dim = 0; dim < iteration.rank() && bytes < kLearntRun; ++dim) {
    const std::int64_t stride = walked.strides[dim];
    if (stride == 0) continue;
    if (!goes_on(bytes, stride) || (bytes > 2 * kCacheLine && rises != (stride > 0))) return true;
    rises = stride > 0;
    bytes += std::abs(stride) * (iteration.shape[dim] - 1);
  }
  return false;
}

Prefetcher::Prefetcher(const plan::Iteration& iteration, std::size_t operand,
                       const plan::Dims& extents)
    : starts_{0}, run_bytes_(iteration.operands[operand].itemsize) {
  const plan::Dims& strides = iteration.operands[operand].strides;
  for (const std::size_t dim : by_stride(strides)) {
    const std::int64_t reach = strides[dim] * (extents[dim] - 1);
    const bool lengthens = starts_.size() == 1 && goes_on(run_bytes_, strides[dim]);
    if (lengthens) {
      starts_[0] += std::min<std::int64_t>(reach, 0);
      run_bytes_ += std::abs(reach);
    }
    const std::int64_t copies = lengthens ? 1 : extents[dim];
    if (lines() > kMostPrefetchedLines / copies) {
      starts_ = {};
      return;
    }
    const std::size_t inner = starts_.size();
    starts_.resize(inner * static_cast<std::size_t>(copies));
    for (std::size_t i = inner; i < starts_.size(); ++i)
      starts_[i] = starts_[i - inner] + strides[dim];
  }
}

void Prefetcher::fetch(const char* array, std::int64_t corner) const {
  for (const std::int64_t start : starts_) {
    const std::int64_t first = reinterpret_cast<std::intptr_t>(array) + corner + start;
    for (std::int64_t line = first & -kCacheLine; line < first + run_bytes_; line += kCacheLine)
      prefetch_line(line);
  }
}

std::int64_t Prefetcher::lines() const {
  return std::ssize(starts_) * ceil_div(run_bytes_, kCacheLine);
}

}  // namespace lanewise::backends::cpu
