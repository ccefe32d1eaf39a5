#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "base/operand.hpp"
#include "bridge/codes.hpp"
#include "bridge/draw.hpp"
#include "bridge/outcome.hpp"

// What passes between PyTorch's dispatcher and the core when `lanewise.enable()` is on. The bridge
// translates, and the core decides.

namespace lanewise::takeover {
struct Overload;
}  // namespace lanewise::takeover

namespace lanewise::bridge {

inline constexpr std::size_t kMostArguments = 8;
inline constexpr std::size_t kMostResults = 3;
using ResultDTypes = std::array<DType, kMostResults>;

/// The arguments for one set of tensors.
struct Entry {  // NOLINT(*-member-init): `operands` is written as far as it is used.
  /// The tensors and numbers that were given, then the results.
  std::array<Operand, kMostArguments + kMostResults> operands;
  std::size_t count = 0;
  /// Byte `i` is the Code of argument `i`.
  std::uint64_t codes = 0;
  /// For a reduction, as in ops::Rows. Its `dim`, `keepdim` and `normalized_shape` are no operands.
  std::uint64_t axes = 0;
  bool keeps_dims = true;

  std::span<const Operand> all() const { return {operands.data(), count}; }
  /// That of the first operand which is not on the host, if any.
  Place place() const {
    for (const Operand& operand : all()) {
      if (!operand.place.is_host()) return operand.place;
    }
    return {};
  }
  /// Whether PyTorch would run one of its kernels for a device, and not for the CPU. The two differ
  /// in how they round and convert.
  bool has_device_kernel() const { return !place().is_host(); }
};

/// One call of an ATen op. It has one entry, or for a `_foreach_` op, one for each item of a list.
class AtenCall {
 public:
  /// The state of PyTorch that a call depends on.
  struct State {
    DType default_float;
    int threads;
    bool deterministic;
    bool warns_always;
  };

  AtenCall(const AtenCall&) = delete;
  AtenCall& operator=(const AtenCall&) = delete;

  virtual State state() const = 0;
  /// 0 if the lists are empty or differ in length.
  virtual std::size_t entries() const = 0;
  /// Returns Ran, or why it cannot.
  virtual Outcome describe(std::size_t entry, Entry& described) = 0;
  /// Runs PyTorch's own kernel with the same numbers and settings, on tensors of two elements.
  /// Nothing if that raises or warns.
  virtual std::optional<ResultDTypes> rehearse(std::size_t entry) = 0;
  /// Makes a result, or resizes its empty `out`. `strides` are in bytes.
  virtual char* allocate(std::size_t entry, std::size_t result, DType dtype,
                         std::span<const std::int64_t> shape, std::span<const std::int64_t> strides,
                         Place place) = 0;
  /// As Torch::current_stream.
  virtual void* current_stream(Place place) const = 0;
  /// Raises what PyTorch does when an integer is divided by zero.
  [[noreturn]] virtual void raise_zero_division() const = 0;

 protected:
  AtenCall() = default;
  ~AtenCall() = default;
};

/// The core's side. Unless it returns Ran or throws, nothing was written.
using Take = Outcome (*)(takeover::Overload& overload, const takeover::Scope& scope,
                         AtenCall& call);

/// PyTorch's dispatcher. Each method needs the GIL, and is safe while other threads run ops.
class Dispatcher {
 public:
  struct Route {
    /// Such as "aten::add" and "Tensor".
    std::string_view name;
    std::string_view overload_name;
    /// It must never be destroyed.
    takeover::Overload* overload;
    /// Set for a random op, which goes to the function that `serve_draws` was given.
    std::optional<Distribution> draws;
    /// Set for a random op that only PyTorch has. It is told of each call, which then runs
    /// natively.
    void (*count)(takeover::Overload& overload) = nullptr;
  };

  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  /// Puts a kernel that asks `take` above each op's own, for the CPU, CUDA and torch_npu.
  virtual void install(std::span<const Route> routes, Take take) = 0;
  virtual void uninstall() = 0;
  /// Called once, before `install`. It defines the random ops of compiled graphs.
  virtual void serve_draws(TakeDraw take) = 0;
  /// A scope must never be destroyed. Where there is none, PyTorch's kernel runs.
  virtual void set_process_scope(const takeover::Scope* scope) = 0;
  /// It outranks that of the process, and follows the work that this thread hands to PyTorch's
  /// others. Returns the last one.
  virtual const takeover::Scope* swap_thread_scope(const takeover::Scope* scope) = 0;

 protected:
  Dispatcher() = default;
  ~Dispatcher() = default;
};

}  // namespace lanewise::bridge
