// Holds Lanewise's own declarations of the driver and of NVRTC to the vendor's headers, as it
// compiles.

#include <cuda.h>
#include <gtest/gtest.h>
#include <nvrtc.h>

#include <string_view>
#include <type_traits>

#include "codegen/cuda/abi.hpp"
#include "codegen/cuda/nvrtc.hpp"
#include "runtime/cuda/api.hpp"

namespace lanewise::runtime::cuda {
namespace {

using codegen::cuda::NvrtcProgram;

/// The vendor's type for each of ours that differs in name.
template <class T>
struct Vendors {
  using Type = T;
};
template <class T>
struct Vendors<T*> {
  using Type = typename Vendors<T>::Type*;
};
template <class T>
struct Vendors<const T> {
  using Type = const typename Vendors<T>::Type;
};
// NOLINTBEGIN(bugprone-macro-parentheses)
#define STANDS_FOR(Ours, Theirs) \
  template <>                    \
  struct Vendors<Ours> {         \
    using Type = Theirs;         \
  }
// NOLINTEND(bugprone-macro-parentheses)
STANDS_FOR(StreamHandle, CUstream);
STANDS_FOR(RawContext, CUcontext);
STANDS_FOR(RawEvent, CUevent);
STANDS_FOR(RawGraph, CUgraph);
STANDS_FOR(RawExecutable, CUgraphExec);
STANDS_FOR(RawModule, CUmodule);
STANDS_FOR(RawFunction, CUfunction);
STANDS_FOR(UserObject, CUuserObject);
STANDS_FOR(TensorMap, CUtensorMap);
STANDS_FOR(OpaqueNode*, CUgraphNode);
STANDS_FOR(OpaqueEdge, CUgraphEdgeData);
STANDS_FOR(NvrtcProgram, nvrtcProgram);

/// An int stands for any enumeration of its size, as itself or behind a pointer.
template <class Ours, class Theirs>
constexpr bool is_passed_as() {
  if constexpr (std::is_same_v<Ours, int*> && std::is_pointer_v<Theirs>) {
    return is_passed_as<int, std::remove_pointer_t<Theirs>>();
  } else if constexpr (std::is_enum_v<Theirs>) {
    return std::is_same_v<Ours, int> && sizeof(Theirs) == sizeof(int);
  } else {
    return std::is_same_v<typename Vendors<Ours>::Type, Theirs>;
  }
}

template <class Ours, class Theirs>
constexpr bool kAgrees = false;
template <class Result, class... Ours, class TheirResult, class... Theirs>
requires(sizeof...(Ours) ==
         sizeof...(Theirs)) constexpr bool kAgrees<Result(Ours...), TheirResult(Theirs...)> =
    is_passed_as<Result, TheirResult>() && (is_passed_as<Ours, Theirs>() && ...);

// The header's macros turn each name into that of its symbol.
#define QUOTED(name) #name
#define SYMBOL(name) QUOTED(name)
#define CHECK_FUNCTION(name, suffix, parameters)                     \
  static_assert(kAgrees<int parameters, decltype(cu##name)>, #name); \
  static_assert(std::string_view(SYMBOL(cu##name)) == "cu" #name suffix, #name);
LANEWISE_CUDA_FUNCTIONS(CHECK_FUNCTION)

#define CHECK_CONSTANT(name, vendors, value) \
  static_assert((name) == static_cast<int>(vendors), #name);
LANEWISE_CUDA_CONSTANTS(CHECK_CONSTANT)

#define CHECK_NVRTC(name, Result, parameters) \
  static_assert(kAgrees<Result parameters, decltype(nvrtc##name)>, #name);
LANEWISE_NVRTC_FUNCTIONS(CHECK_NVRTC)

static_assert(sizeof(TensorMap) == sizeof(CUtensorMap) &&
              alignof(TensorMap) >= alignof(CUtensorMap));
static_assert(sizeof(TensorMap) == codegen::cuda::kTensorMapBytes);

// The check can fail: by a count, a width, or the kind of a handle.
static_assert(!kAgrees<int(RawEvent), decltype(cuEventRecord)>);
static_assert(!kAgrees<int(Address*, unsigned), decltype(cuMemAlloc)>);
static_assert(!kAgrees<int(StreamHandle, RawEvent), decltype(cuEventRecord)>);

TEST(CudaHeader, HasTheSameDefaultStream) {
  EXPECT_EQ(kLegacyStream, reinterpret_cast<std::uintptr_t>(CU_STREAM_LEGACY));
}

}  // namespace
}  // namespace lanewise::runtime::cuda
