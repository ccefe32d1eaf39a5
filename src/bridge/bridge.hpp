#pragma once

#include <Python.h>

#include <cstddef>
#include <span>

#include "base/function_ref.hpp"
#include "base/operand.hpp"
#include "bridge/takeover.hpp"

namespace lanewise::bridge {

class Autograd;
class Graphs;

/// Lanewise's buffer pool, lent to PyTorch as an allocator.
struct Pool {
  void* (*allocate)(std::size_t bytes);
  void (*free)(void* buffer);
};

/// All that Lanewise asks of PyTorch. It is implemented by a library of its own, built against the
/// installed PyTorch, so the core has no link to any version. All but `memory_of`,
/// `current_stream` and `run_team` need the GIL.
class Torch {
 public:
  Torch() = default;
  Torch(const Torch&) = delete;
  Torch& operator=(const Torch&) = delete;
  virtual ~Torch() = default;

  /// False for a subclass other than Parameter.
  virtual bool is_tensor(PyObject* object) const = 0;
  /// Whether a call on it has to go through PyTorch's dispatcher, for autograd, a tracer or a
  /// transform to see.
  virtual bool needs_dispatcher(PyObject* tensor) const = 0;
  /// Its dtype, its device, whether it is 0-d and requires a gradient, and the default dtype, as a
  /// word that is not 0.
  virtual std::uint64_t form_of(PyObject* tensor) const = 0;

  // These two throw an Error whose message continues the argument's name.
  /// Refuses a tensor that autograd or a tracer follows.
  virtual void check_unwatched(PyObject* tensor) const = 0;
  /// Refuses a tensor that a kernel cannot treat as plain memory.
  virtual Operand describe(PyObject* tensor, bool is_output) const = 0;

  /// A new reference to an ordinary tensor, or null with an exception set. `strides` are in bytes.
  virtual PyObject* allocate(DType dtype, std::span<const std::int64_t> shape,
                             std::span<const std::int64_t> strides, Place place, char*& data) = 0;
  /// The driver's handle of PyTorch's current stream on a device. Null is the default one.
  virtual void* current_stream(Place place) const = 0;
  /// Tells autograd that the tensor changes.
  virtual void mark_written(PyObject* tensor) const = 0;
  /// Keeps the tensor's present storage alive, until `release_storage` is given what this returns.
  virtual void* hold_storage(PyObject* tensor) const = 0;
  virtual void release_storage(void* storage) const = 0;
  virtual const void* memory_of(void* storage) const = 0;
  /// Keeps a held storage's present memory alive though the storage moves, until `release_memory`
  /// is given what this returns. Null if PyTorch does not allow that for such memory.
  virtual void* hold_memory(void* storage) const = 0;
  virtual void release_memory(void* storage, void* memory) const = 0;
  /// Gives `tensor` the storage and layout of `source`.
  virtual void adopt(PyObject* tensor, PyObject* source) const = 0;

  virtual DType default_float() const = 0;
  virtual int threads() const = 0;
  /// A runtime::cpu::Team of PyTorch's own threads.
  virtual void run_team(int members, FunctionRef<void(int)> work) const = 0;

  virtual Dispatcher& dispatcher() = 0;
  virtual Graphs& graphs() = 0;
  virtual Autograd& autograd() = 0;
};

/// The one function that the library exports. What it returns is never destroyed.
using Connect = Torch*(Pool pool);
inline constexpr const char* kConnectSymbol = "lanewise_connect_torch";

}  // namespace lanewise::bridge
