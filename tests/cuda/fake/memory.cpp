// Memory, which is garbage when it is new and once it is freed.

#include <cstdlib>
#include <cstring>

#include "driver.hpp"

/// It keeps account of the memory that a real one would hold, and holds none.
struct CUmemPoolHandle_st {
  cuuint64_t threshold = 0;
  std::size_t spare = 0;
};

using fake::driver;
using fake::Guard;

namespace {

constexpr std::size_t kDeviceBytes = std::size_t{16} << 30U;
/// Past this, memory is left untouched, so that a test of wide indices needs few pages.
constexpr std::size_t kMostSpoiled = std::size_t{16} << 20U;

auto& sizes = *new std::map<void*, std::size_t>;
auto& pooled = *new std::set<CUdeviceptr>;
CUmemPoolHandle_st only_pool;

void* memory_at(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

CUresult allocate(void** memory, std::size_t bytes) {
  if (const CUresult result = fake::check_unsafe(); result != CUDA_SUCCESS) return result;
  if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  if (bytes > kDeviceBytes || posix_memalign(memory, 256, bytes) != 0)
    return CUDA_ERROR_OUT_OF_MEMORY;
  std::memset(*memory, 0xa5, std::min(bytes, kMostSpoiled));
  sizes[*memory] = bytes;
  return CUDA_SUCCESS;
}

CUresult check_free(CUdeviceptr address) {
  return sizes.contains(memory_at(address)) ? fake::check_unsafe() : CUDA_ERROR_INVALID_VALUE;
}

void release(CUdeviceptr address) {
  void* memory = memory_at(address);
  if (pooled.erase(address) != 0)
    only_pool.spare =
        std::min<std::size_t>(only_pool.spare + sizes.at(memory), only_pool.threshold);
  explicit_bzero(memory, std::min(sizes.extract(memory).mapped(), kMostSpoiled));
  std::free(memory);
}

}  // namespace

extern "C" {

/// The allocations that have not been freed.
long fake_allocations() {
  const Guard guard(driver().mutex);
  return std::ssize(sizes);
}

CUresult cuMemAlloc(CUdeviceptr* dptr, size_t bytesize) {
  return fake::call_in_context("cuMemAlloc", [&](Guard&, CUcontext) {
    return allocate(reinterpret_cast<void**>(dptr), bytesize);
  });
}

CUresult cuMemHostAlloc(void** pp, size_t bytesize, unsigned /*Flags*/) {
  return fake::call_in_context(__func__, [&](Guard&, CUcontext) { return allocate(pp, bytesize); });
}

/// The bytes of freed memory that the pool keeps through a synchronisation.
long fake_spare_bytes() {
  const Guard guard(driver().mutex);
  return static_cast<long>(only_pool.spare);
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*dev*/) {
  *bytes = kDeviceBytes;
  return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* poolProps) {
  return fake::call(__func__, [&](Guard&) {
    if (poolProps->allocType != CU_MEM_ALLOCATION_TYPE_PINNED ||
        poolProps->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
      return CUDA_ERROR_INVALID_VALUE;
    if (poolProps->location.id != 0) return CUDA_ERROR_NOT_SUPPORTED;
    *pool = &only_pool;
    return fake::check_unsafe();
  });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void* value) {
  return fake::call(__func__, [&](Guard&) {
    if (attr != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) return CUDA_ERROR_NOT_SUPPORTED;
    pool->threshold = *static_cast<cuuint64_t*>(value);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t minBytesToKeep) {
  return fake::call(__func__, [&](Guard&) {
    pool->spare = std::min(pool->spare, minBytesToKeep);
    return fake::check_unsafe();
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* dptr, size_t bytesize, CUmemoryPool pool,
                                 CUstream hStream) {
  return fake::call_on(__func__, hStream, [&](Guard&, CUstream stream) {
    if (stream->at.capture || stream->context->index != 0) return CUDA_ERROR_NOT_SUPPORTED;
    const CUresult result = allocate(reinterpret_cast<void**>(dptr), bytesize);
    if (result != CUDA_SUCCESS) return result;
    pooled.insert(*dptr);
    pool->spare -= std::min(pool->spare, bytesize);
    return result;
  });
}

CUresult cuMemFree(CUdeviceptr dptr) {
  return fake::call_in_context("cuMemFree", [&](Guard& guard, CUcontext) {
    if (const CUresult result = check_free(dptr); result != CUDA_SUCCESS) return result;
    fake::run_until(guard, [] { return driver().unfinished == 0; });
    release(dptr);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
  return fake::call_on(__func__, hStream, [&](Guard&, CUstream stream) {
    if (stream->at.capture) return CUDA_ERROR_NOT_SUPPORTED;
    const CUresult result = check_free(dptr);
    return result != CUDA_SUCCESS ? result : fake::enqueue(stream, {[=] { release(dptr); }});
  });
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream) {
  return fake::call_on(__func__, hStream, [&](Guard&, CUstream stream) {
    return fake::enqueue(stream, {[=] { std::memcpy(memory_at(dst), memory_at(src), ByteCount); }});
  });
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
  return fake::call_on(__func__, hStream, [&](Guard&, CUstream stream) {
    return fake::enqueue(stream, {[=] { std::memset(memory_at(dstDevice), uc, N); }});
  });
}
}
