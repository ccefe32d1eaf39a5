#pragma once

#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/csrc/api/include/torch/version.h>

#include "base/function_ref.hpp"

#if TORCH_VERSION_MINOR >= 10
#include <torch/csrc/stable/c/shim.h>
#else
#include <ATen/EmptyTensor.h>
#include <ATen/TensorIterator.h>
#endif

#if TORCH_VERSION_MINOR < 11
#include "bridge/loaded.hpp"
#include "lanewise/error.hpp"
#endif

// All of the bridge that differs between releases of PyTorch. `_torch/releases.py` has the range.
namespace lanewise::bridge {

/// Divides the members among PyTorch's threads, and each thread runs the first of its share.
/// at::parallel_for is inline, and would need this library to link an OpenMP runtime of its own.
inline void run_on_torch_threads(int members, FunctionRef<void(int)> work) {
#if TORCH_VERSION_MINOR >= 10
  const auto share = [](std::int64_t first, std::int64_t /*end*/, void* erased) {
    (*static_cast<FunctionRef<void(int)>*>(erased))(static_cast<int>(first));
  };
  if (torch_parallel_for(0, members, 1, share, &work) != AOTI_TORCH_SUCCESS) work(0);
#else
  // An iterator's loop is compiled into PyTorch. This iterator has a byte for each member.
  thread_local at::TensorIterator bytes;
  if (bytes.ntensors() == 0 || bytes.numel() != members) {
    bytes = at::TensorIteratorConfig()
                .add_owned_const_input(at::detail::empty_cpu({members}, c10::kByte))
                .build();
  }
  const char* start = static_cast<const char*>(bytes.data_ptr(0));
  const auto share = [&](char** first, const std::int64_t* /*strides*/, std::int64_t /*length*/,
                         std::int64_t /*rows*/) { work(static_cast<int>(*first - start)); };
  bytes.for_each(share, 1);
#endif
}

/// The driver's handle of one of PyTorch's CUDA streams.
inline void* cuda_handle_of(const c10::Stream& stream) {
#if TORCH_VERSION_MINOR >= 11
  return c10::impl::getDeviceGuardImpl(c10::kCUDA)->getStreamNativeHandle(stream);
#else
  // c10::cuda::CUDAStream::stream(). A CUDAStream holds a c10::Stream and nothing else.
  static auto* const handle_of = find_loaded<void*(const c10::Stream*)>(
      "libc10_cuda.so", "_ZNK3c104cuda10CUDAStream6streamEv");
  if (handle_of == nullptr)
    throw Error(ErrorKind::Runtime, "this PyTorch has no libc10_cuda.so; install a CUDA build");
  return handle_of(&stream);
#endif
}

/// A new node of autograd's graph, in the kind of pointer that this release's edges hold.
template <class Node, class... Arguments>
auto make_node(Arguments&&... arguments) {
  if constexpr (std::is_base_of_v<c10::intrusive_ptr_target, Node>) {
    return c10::make_intrusive<Node>(std::forward<Arguments>(arguments)...);
  } else {
    // PyTorch's deleter frees a long chain of nodes without recursion.
    return std::shared_ptr<Node>(new Node(std::forward<Arguments>(arguments)...),
                                 [](Node* node) { deleteNode(node); });
  }
}

}  // namespace lanewise::bridge
