#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "base/place.hpp"
#include "binder/context.hpp"
#include "runtime/device.hpp"

namespace lanewise::call {
struct CachedPlan;
struct Call;
}  // namespace lanewise::call
namespace lanewise::program {
class Aliases;
struct PreparedCalls;
}  // namespace lanewise::program

namespace lanewise::backends {

class DevicePlan;

/// What streams and programs need of a device.
struct Backend {
  Place place{};
  runtime::Device& device;
  binder::Entries entries;
  binder::Blueprint (*make_blueprint)(const program::PreparedCalls& recording,
                                      const program::Aliases& aliases) = nullptr;
};

// From the one table of back ends.

/// For "cpu", "cuda:1", or "cuda" or "ascend", which is the current one. Refuses any other name.
Place find_place(std::string_view name);
/// Refuses one that cannot run here.
Backend find_backend(Place place);
inline Backend find_backend(std::string_view name) {
  return find_backend(find_place(name));
}
/// The devices other than the host that `find_backend` has given in this process.
std::vector<Place> opened_places();
/// The target that plans for a place are made for, which may depend on its chip.
Target target_of(Place place);
/// How `target` would carry the plan out, or null if it has no such plans. It needs the device only
/// if the arrays are there.
std::shared_ptr<DevicePlan> plan_for_device(Target target, const call::Call& call,
                                            const call::CachedPlan& plan);

std::vector<std::string_view> backend_names();

}  // namespace lanewise::backends
