#include "lanewise/binder.hpp"

namespace lanewise::binder {
namespace {

struct StepInfo {
  std::string_view name;
  Role role;
};

/// Indexed by Step.
constexpr std::array<StepInfo, static_cast<std::size_t>(Step::Cancel) + 1> kSteps{{
    {"acquire", Role::Host},
    {"preflight", Role::Host},
    {"query SerialTail", Role::Host},
    {"wait earlier run", Role::Caller},
    {"clear", Role::Caller},
    {"record Start", Role::Caller},
    {"wait to compute", Role::Compute},
    {"launch workers", Role::Compute},
    {"record ComputeDone", Role::Compute},
    {"wait to schedule", Role::Control},
    {"launch scheduler", Role::Control},
    {"record ControlDone", Role::Control},
    {"wait ControlDone", Role::Caller},
    {"wait ComputeDone", Role::Caller},
    {"record SerialTail", Role::Caller},
    {"cancel", Role::Caller},
}};

}  // namespace

std::string_view name(Step step) noexcept {
  return kSteps[static_cast<std::size_t>(step)].name;
}

Role role_of(Step step) noexcept {
  return kSteps[static_cast<std::size_t>(step)].role;
}

std::string_view name(Role role) noexcept {
  constexpr std::array<std::string_view, 4> kRoles{"host", "caller", "control", "compute"};
  return kRoles[static_cast<std::size_t>(role)];
}

}  // namespace lanewise::binder
