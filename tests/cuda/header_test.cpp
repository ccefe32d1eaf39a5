// Holds Lanewise's own declarations of the driver and of NVRTC to the vendor's headers, as it
// compiles.

#include <cuda.h>
#include <gtest/gtest.h>
#include <nvrtc.h>

#include <string_view>

#include "../cpp/signatures.hpp"
#include "codegen/cuda/abi.hpp"
#include "codegen/cuda/nvrtc.hpp"
#include "runtime/cuda/api.hpp"

namespace lanewise::signatures {
STANDS_FOR(StreamHandle, CUstream);
STANDS_FOR(runtime::cuda::RawContext, CUcontext);
STANDS_FOR(runtime::cuda::RawEvent, CUevent);
STANDS_FOR(runtime::cuda::RawGraph, CUgraph);
STANDS_FOR(runtime::cuda::RawExecutable, CUgraphExec);
STANDS_FOR(runtime::cuda::RawModule, CUmodule);
STANDS_FOR(runtime::cuda::RawFunction, CUfunction);
STANDS_FOR(runtime::cuda::RawPool, CUmemoryPool);
STANDS_FOR(runtime::cuda::PoolProperties, CUmemPoolProps);
STANDS_FOR(runtime::cuda::UserObject, CUuserObject);
STANDS_FOR(runtime::cuda::TensorMap, CUtensorMap);
STANDS_FOR(runtime::cuda::OpaqueNode*, CUgraphNode);
STANDS_FOR(runtime::cuda::OpaqueEdge, CUgraphEdgeData);
STANDS_FOR(codegen::cuda::NvrtcProgram, nvrtcProgram);
}  // namespace lanewise::signatures

namespace lanewise::runtime::cuda {
namespace {

using codegen::cuda::NvrtcProgram;
using signatures::kAgrees;

// The header's macros turn each name into that of its symbol.
#define QUOTED(name) #name
#define SYMBOL(name) QUOTED(name)
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CHECK_FUNCTION(name, suffix, parameters)                     \
  static_assert(kAgrees<int parameters, decltype(cu##name)>, #name); \
  static_assert(std::string_view(SYMBOL(cu##name)) == "cu" #name suffix, #name);
// NOLINTEND(bugprone-macro-parentheses)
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
static_assert(sizeof(PoolProperties) == sizeof(CUmemPoolProps) &&
              offsetof(PoolProperties, kind) == offsetof(CUmemPoolProps, allocType) &&
              offsetof(PoolProperties, location) == offsetof(CUmemPoolProps, location.type) &&
              offsetof(PoolProperties, device) == offsetof(CUmemPoolProps, location.id));

// The check can fail: by a count, a width, or the kind of a handle.
static_assert(!kAgrees<int(RawEvent), decltype(cuEventRecord)>);
static_assert(!kAgrees<int(Address*, unsigned), decltype(cuMemAlloc)>);
static_assert(!kAgrees<int(StreamHandle, RawEvent), decltype(cuEventRecord)>);

TEST(CudaHeader, HasTheSameDefaultStream) {
  EXPECT_EQ(kLegacyStream, reinterpret_cast<std::uintptr_t>(CU_STREAM_LEGACY));
}

}  // namespace
}  // namespace lanewise::runtime::cuda
