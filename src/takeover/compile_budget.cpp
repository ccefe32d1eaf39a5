#include "takeover/compile_budget.hpp"

#include <algorithm>
#include <atomic>

namespace lanewise::takeover {
namespace {

constexpr std::int64_t kLeastCredit = 1 << 12;
constexpr std::int64_t kPlanPrice = 1 << 16;
constexpr std::int64_t kCompilePrice = 1 << 20;
/// On a device a compile costs more, and an element much less.
constexpr std::int64_t kLeastCreditOnDevice = 1 << 8;
constexpr int kElementsToACreditOnDevice = 1 << 10;

/// Indexed by a decision's hash. Those that share a place pay together, which only hastens a plan.
constinit std::array<std::atomic<std::int64_t>, 4096> plan_credits{};

/// The elements of the broadcast shape, up to `most`.
std::int64_t elements_of(std::span<const Operand> operands, std::int64_t most) {
  std::int64_t elements = 1;
  for (std::size_t back = 1, left = 1; left != 0 && elements < most; ++back) {
    std::int64_t size = 1;
    left = 0;
    for (const Operand& operand : operands) {
      if (operand.rank >= back) size = std::max(size, operand.sizes[operand.rank - back]);
      left += operand.rank > back ? 1 : 0;
    }
    elements *= std::min(size, most);
  }
  return std::min(elements, most);
}

/// Racing threads may lose a payment, which only delays a purchase.
bool pays(std::atomic<std::int64_t>& paid, std::int64_t credit, std::int64_t price) {
  const std::int64_t total = std::min(paid.load(std::memory_order_relaxed) + credit, price);
  paid.store(total, std::memory_order_relaxed);
  return total == price;
}

}  // namespace

bool earn_compile(const Question& question, DType dtype, std::uint64_t hash) {
  const std::int64_t elements =
      elements_of(question.entry.all(), kCompilePrice * kElementsToACreditOnDevice);
  const std::int64_t credit = std::clamp(elements, kLeastCredit, kCompilePrice);
  const bool on_host = !question.entry.has_device_kernel();
  const std::int64_t toward_kernels =
      on_host ? credit : std::max(elements / kElementsToACreditOnDevice, kLeastCreditOnDevice);
  std::atomic<std::int64_t>& for_kernels =
      question.overload.credit[question.side()][static_cast<std::size_t>(dtype)];
  std::atomic<std::int64_t>& for_plan = plan_credits[hash % plan_credits.size()];
  const bool compiles = pays(for_kernels, toward_kernels, kCompilePrice);
  if (!pays(for_plan, credit, kPlanPrice) || !compiles) return false;
  for_plan.store(0, std::memory_order_relaxed);
  return true;
}

}  // namespace lanewise::takeover
