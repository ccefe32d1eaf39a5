#include "backends/cuda/executable.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "backends/cuda/kernels.hpp"
#include "backends/fault_order.hpp"
#include "base/error.hpp"
#include "codegen/cuda/compiler.hpp"
#include "codegen/cuda/cost.hpp"
#include "codegen/cuda/emitter.hpp"
#include "runtime/handles.hpp"

namespace lanewise::backends::cuda {
namespace {

int architecture_of(const runtime::cuda::Device* device) {
  if (device == nullptr) return codegen::cuda::kArchitectureWithTensorMaps;
  if (device->architecture() < codegen::cuda::kOldestArchitecture) {
    refuse(ErrorKind::Runtime, "{} is sm_{}, and Lanewise needs a GPU of sm_{} or later",
           device->model(), device->architecture(), codegen::cuda::kOldestArchitecture);
  }
  return device->architecture();
}

/// For each element of the call. What a broadcast repeats comes from the cache.
double bytes_moved(const plan::Iteration& iteration) {
  double bytes = 0;
  for (const auto& operand : iteration.operands) {
    double share = operand.is_index ? 0 : 1;
    for (std::size_t dim = 0; dim < iteration.rank(); ++dim) {
      if (operand.strides[dim] == 0 && !operand.is_output)
        share /= static_cast<double>(iteration.shape[dim]);
    }
    bytes += share * static_cast<double>(operand.itemsize);
  }
  return bytes;
}

}  // namespace

CudaExecutable::CudaExecutable(Job given, std::vector<Schedule> candidates)
    : Executable(std::move(given)), schedules_(std::move(candidates)) {
  const Job& own = job();
  if (own.place.target == Target::Cuda) device_ = &runtime::cuda::Device::open(own.place.index);
  architecture_of(device_);
  for (std::size_t k = 0; k < own.roles.size(); ++k) {
    if (own.roles[k] == Role::Value)
      host_values_.push_back({k, 0, static_cast<std::size_t>(own.iteration.operands[k].itemsize)});
  }
  for (Schedule& each : schedules_) set_errors(each);
}

CudaExecutable::CudaExecutable(Job given) : CudaExecutable(std::move(given), {}) {
  const Job& own = job();
  const runtime::cuda::Balance balance =
      device_ != nullptr ? device_->balance() : runtime::cuda::Balance{};
  const auto [ordinary, float64] = codegen::cuda::count_instructions(*own.kernel);
  instructions_ = ordinary + float64 * balance.float64_cost;
  affordable_ = bytes_moved(own.iteration) * balance.instructions_per_byte;
  const Work work{*own.kernel, own.iteration, own.choice, own.fixed_accesses<Access>()};
  schedules_.emplace_back(work, choose_variant(work, architecture_of(device_), own.is_for_program));
  for (Variant& general : general_variants(work.fixed, own.is_for_program)) {
    if (can_serve(general, work)) schedules_.emplace_back(work, std::move(general));
  }
  for (Schedule& each : schedules_) set_errors(each);
}

void CudaExecutable::set_errors(Schedule& schedule) const {
  codegen::cuda::Head head = schedule.head();
  unsigned byte = 0;
  for (const Faults fault : errors_in_order(*job().kernel, *job().rules)) {
    const auto code = static_cast<unsigned>(error_of(fault, *job().rules));
    head.errors.at(static_cast<std::size_t>(std::countr_zero(fault))) =
        static_cast<std::uint16_t>(byte++ << 8U | code);
  }
  schedule.set_head(head);
}

bool CudaExecutable::load(Reach reach) {
  std::vector<store::CudaSource> candidates;
  for (const Schedule& each : schedules_)
    candidates.push_back({job().kernel.get(), job().digest, each.variant});
  const Found found = find_kernel(*device_, candidates, reach);
  if (found.kernel == nullptr) return false;
  kernel_ = found.kernel;
  schedules_ = {schedules_[found.source]};
  place_host_values();
  return true;
}

void CudaExecutable::place_host_values() {
  const std::vector<Access>& access = schedule().variant.access;
  for (HostValue& value : host_values_) {
    const auto before = std::ranges::count(std::span(access).first(value.operand), Access::Single);
    value.word = schedule().layout.values + 2 * static_cast<std::size_t>(before);
  }
}

Faults CudaExecutable::launch(const Arguments& arguments, const Venue& venue) const {
  ensure(!schedule().variant.shared, "a program's kernel is launched alone");
  runtime::check(cuda::launch(*device_, device_->or_default(venue.stream), schedule(), *kernel_,
                              host_values_, arguments, venue.report),
                 "launching its kernel");
  return 0;
}

std::string CudaExecutable::source() const {
  return emit_kernel(*job().kernel, schedule().variant);
}

std::string CudaExecutable::blocks_text(std::uint64_t blocks) const {
  return fmt::format("{} blocks of {} threads on sm_{}", blocks, schedule().geometry.threads,
                     architecture_of(device_));
}

std::string CudaExecutable::sharing() const {
  const codegen::cuda::Geometry& geometry = schedule().geometry;
  const std::string blocks = blocks_text(schedule().head().blocks);
  const std::string shape =
      schedule().variant.is_tiled()
          ? fmt::format("in tiles of {} x {}", geometry.side(), geometry.side())
          : fmt::format("with {} x {} elements in flight", geometry.vectors, geometry.lanes);
  return fmt::format("{}, {}\n  cost: about {} instructions an element, and memory allows {}",
                     blocks, shape, std::lround(instructions_), std::lround(affordable_));
}

std::string_view CudaExecutable::route(std::size_t operand) const {
  constexpr std::array<std::string_view, 8> kRoutes{"contiguous",
                                                    "broadcast",
                                                    "strided",
                                                    "one element",
                                                    "an index",
                                                    "reduced",
                                                    "transposed in shared memory",
                                                    "copied by a tensor map"};
  const Variant& variant = schedule().variant;
  if (variant.access[operand] == Access::Transposed && variant.maps() != 0)
    return "copied by a tensor map, and transposed";
  return kRoutes[static_cast<std::size_t>(variant.access[operand])];
}

Executable::Description CudaExecutable::describe() const {
  Description made{.sharing = sharing()};
  for (std::size_t k = 0; k < job().roles.size(); ++k) made.routes.push_back(route(k));
  return made;
}

}  // namespace lanewise::backends::cuda
