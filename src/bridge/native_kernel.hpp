#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "bridge/reach.hpp"

// PyTorch gives out an op's kernel at best in a form that boxes every argument, and makes an
// unboxed kernel only through templates that take minutes to compile for all of these signatures.
// So this file reaches five private members.

namespace lanewise::bridge {
namespace reach {

struct Definition {
  friend auto member(Definition tag);
};
struct Boxed {
  friend auto member(Boxed tag);
};
struct Unboxed {
  friend auto member(Unboxed tag);
};
struct Functor {
  friend auto member(Functor tag);
};
struct Function {
  friend auto member(Function tag);
};

template struct Member<Definition, &c10::OperatorHandle::operatorDef_>;
template struct Member<Boxed, &c10::KernelFunction::boxed_kernel_func_>;
template struct Member<Unboxed, &c10::KernelFunction::unboxed_kernel_func_>;
template struct Member<Functor, &c10::BoxedKernel::functor_>;
template struct Member<Function, &c10::BoxedKernel::boxed_kernel_func_>;

}  // namespace reach

/// The kernel that an op has for one kind of device, kept alive.
class NativeKernel {
 public:
  NativeKernel(const c10::OperatorHandle& op, c10::DispatchKey key)
      : op_(op),
        key_(key),
        kernel_((op.*member(reach::Definition{}))->op.lookup(c10::DispatchKeySet(key))) {}

  const c10::OperatorHandle& op() const { return op_; }
  c10::DispatchKey key() const { return key_; }
  c10::OperatorKernel* functor() const {
    return (kernel_.*member(reach::Boxed{}).*member(reach::Functor{})).get();
  }
  /// Null for a kernel that is only boxed, as one written in Python is.
  void* unboxed() const { return kernel_.*member(reach::Unboxed{}); }
  void call_boxed(c10::DispatchKeySet keys, c10::Stack& stack) const {
    kernel_.callBoxed(op_, keys, &stack);
  }

 private:
  c10::OperatorHandle op_;
  c10::DispatchKey key_;
  c10::KernelFunction kernel_;
};

/// Each function is given the functor first. `unboxed` may be null.
inline c10::KernelFunction make_kernel(c10::intrusive_ptr<c10::OperatorKernel> functor,
                                       c10::BoxedKernel::InternalBoxedKernelFunction* boxed,
                                       void* unboxed) {
  c10::KernelFunction kernel;
  kernel.*member(reach::Boxed{}).*member(reach::Functor{}) = std::move(functor);
  kernel.*member(reach::Boxed{}).*member(reach::Function{}) = boxed;
  kernel.*member(reach::Unboxed{}) = unboxed;
  return kernel;
}

}  // namespace lanewise::bridge
