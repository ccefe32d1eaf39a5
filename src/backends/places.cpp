#include "backends/places.hpp"

#include <algorithm>
#include <atomic>

#include "backends/registry.hpp"
#include "base/error.hpp"

namespace lanewise::backends {
namespace {

/// A device whose framework is followed. They form a list that only grows.
struct Followed {
  Place place;
  CurrentStream current;
  runtime::Device& device;
  const Followed* older;
};
constinit std::atomic<const Followed*> followed = nullptr;

const Followed* find_followed(Place place) {
  const Followed* each = followed.load(std::memory_order_acquire);
  while (each != nullptr && each->place != place) each = each->older;
  return each;
}

bool framework_captures() noexcept {
  for (const Followed* each = followed.load(); each != nullptr; each = each->older) {
    runtime::CaptureId capture = runtime::kNoCapture;
    try {
      StreamHandle stream = each->current(each->place);
      if (stream != nullptr) std::ignore = each->device.capture_of(stream, capture);
    } catch (const std::exception&) {  // A framework that cannot say has no capture.
    }
    if (capture != runtime::kNoCapture) return true;
  }
  return false;
}

}  // namespace

Place place_of(const ops::Formula& formula, std::span<const Operand> operands) {
  const auto on_device = [](const Operand& operand) { return !operand.place.is_host(); };
  const auto first = std::ranges::find_if(operands, on_device);
  if (first == operands.end()) return {};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Operand& other = operands[i];
    const bool is_value = other.place.is_host() && other.rank == 0 && i < formula.parameters.size();
    if (!other.is_array() || other.place == first->place || is_value) continue;
    refuse(ErrorKind::Value, "{} is on {}, but {} is on {}; move one of them",
           formula.operand_name(i), other.place,
           formula.operand_name(static_cast<std::size_t>(first - operands.begin())), first->place);
  }
  return first->place;
}

void check_aligned(const Operand& array, FunctionRef<std::string()> named) {
  if (!traits_of(array.place).needs_aligned_elements) return;
  auto bits = reinterpret_cast<std::uintptr_t>(array.data);
  for (std::size_t dim = 0; dim < array.rank; ++dim) {
    if (array.sizes[dim] == 0) return;
    if (array.sizes[dim] > 1)
      bits |= static_cast<std::uintptr_t>(array.strides[dim]) * array.stride_unit;
  }
  if ((bits & static_cast<std::uintptr_t>(itemsize(array.dtype) - 1)) == 0) return;
  refuse(ErrorKind::Value,
         "{} is not aligned to the {} bytes of its elements, which {} needs; pass a copy", named(),
         itemsize(array.dtype), array.place);
}

void follow_framework(Place place, CurrentStream current) {
  if (find_followed(place) != nullptr) return;
  auto* added = new Followed{place, current, open_device(place).device, followed.load()};
  while (!followed.compare_exchange_weak(added->older, added)) {
  }
  runtime::watch_foreign_captures(framework_captures);
}

std::optional<StreamHandle> framework_stream(Place place) {
  const Followed* found = find_followed(place);
  if (found == nullptr) return std::nullopt;
  return found->device.or_default(found->current(place));
}

bool can_wait_for(runtime::Device& device, StreamHandle stream) {
  return !runtime::this_thread_captures() && capture_of(device, stream) == runtime::kNoCapture;
}

}  // namespace lanewise::backends
