#pragma once

#include <Python.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

// A call of a formula as a node of autograd's graph. Every function here needs the GIL.
namespace lanewise::bridge {

using Objects = std::span<PyObject* const>;

/// What a node knows of its formula. The node may release it on any thread, without the GIL.
class Derivatives {
 public:
  struct Facts {
    /// Of the node, as PyTorch's errors and profiler show it.
    std::string name;
    /// Never reused in a process, so it can key a compiled backward.
    std::uint64_t id = 0;
    /// For each result: whether it requires a gradient, if its dtype can have one.
    std::vector<bool> is_tracked;
  };

  explicit Derivatives(Facts given) : facts(std::move(given)) {}
  Derivatives(const Derivatives&) = delete;
  Derivatives& operator=(const Derivatives&) = delete;
  virtual ~Derivatives() = default;

  /// A new list with a gradient or None for each tensor, or null with an exception set. A gradient
  /// may still have to be summed to its tensor's shape, and cast. A seed may be None.
  virtual PyObject* backward(Objects tensors, Objects numbers, Objects seeds,
                             const std::vector<bool>& is_wanted) = 0;

  const Facts facts;
};

class Autograd {
 public:
  /// What must follow a call, from the least to the most.
  enum class Follower : std::uint8_t {
    Nothing,
    /// Autograd in backward mode, and the operands are plain tensors and numbers that a node holds.
    Node,
    /// A tracer, a transform or forward mode, or else an operand is of another kind.
    Dispatcher,
  };

  /// What the choice of a backward's kernels depends on, besides a tensor's dtype and device.
  struct Outline {
    std::uint64_t rank = 0;
    /// Bit `i` says that dimension `i` has size 1.
    std::uint64_t units = 0;
    /// No stride is less than a later one, among those that are ever used and not 0.
    bool is_row_major = true;
  };

  Autograd() = default;
  Autograd(const Autograd&) = delete;
  Autograd& operator=(const Autograd&) = delete;
  virtual ~Autograd() = default;

  virtual Follower follower_of(Objects operands) const = 0;
  virtual Outline outline_of(PyObject* tensor) const = 0;
  /// Makes a node the `grad_fn` of new results. False with an exception set, as by a hook.
  virtual bool record(std::shared_ptr<Derivatives> derivatives, Objects operands,
                      Objects results) const = 0;
};

/// That of the PyTorch which the bridge was built for. It is never destroyed.
Autograd& installed_autograd();

}  // namespace lanewise::bridge
