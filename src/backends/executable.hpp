#pragma once

#include <string>

#include "runtime/device.hpp"

namespace lanewise::backends {

/// How a device other than the host carries out a plan that has elements.
class DevicePlan {
 public:
  /// What changes from one launch to the next.
  struct Arguments {
    /// The first element of each operand of the iteration.
    char* const* data;
    const std::uint64_t* uniforms;
    /// A word of shared memory that takes the Status of the first error, or null.
    std::uint32_t* report;
  };

  DevicePlan() = default;
  DevicePlan(const DevicePlan&) = delete;
  DevicePlan& operator=(const DevicePlan&) = delete;
  virtual ~DevicePlan() = default;

  /// The kernel, as the device's compiler receives it.
  virtual std::string source() const = 0;
  /// For people to read: how the work is cut up, and how an operand of the iteration is reached.
  virtual std::string summary() const = 0;
  virtual std::string_view route(std::size_t operand) const = 0;

  /// Whether a framework's own kernel is bound to be faster.
  virtual bool is_slow() const { return false; }

  /// For a device whose workers share a program's kernels: one worker's time, and the tiles in all.
  struct Effort {
    double nanoseconds = 0;
    std::int64_t tiles = 1;
  };
  virtual Effort effort() const { return {}; }

  // The rest are for a plan whose arrays are on the device.

  virtual runtime::Device& device() const = 0;
  /// What thresholds are measured for.
  virtual std::string_view model() const = 0;
  /// Finds, loads or compiles the kernel. After that the plan never changes.
  virtual void load() = 0;
  /// A null stream is the device's default one. It allocates nothing, and if it throws it has
  /// enqueued nothing.
  virtual void launch(StreamHandle stream, const Arguments& arguments) const = 0;
};

}  // namespace lanewise::backends
