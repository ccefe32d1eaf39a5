// Gives PyTorch a device named CUDA over the fake driver, in place of any that it has: its current
// device and streams, its events, and an allocator. torch_cuda.py adds the ops.

#include "device.hpp"

#include <cuda.h>

namespace {

using stand_in::current_device;
using stand_in::current_streams;

CUstream handle_of(c10::StreamId id) {
  return reinterpret_cast<CUstream>(id);  // NOLINT(performance-no-int-to-ptr)
}

/// It leaves no context current, so Lanewise has to make its own so.
class InContext {
 public:
  explicit InContext(c10::DeviceIndex device) {
    TORCH_CHECK(cuInit(0) == CUDA_SUCCESS &&
                cuDevicePrimaryCtxRetain(&context_, device) == CUDA_SUCCESS);
    cuCtxPushCurrent(context_);
    cuThreadExchangeStreamCaptureMode(&mode_);
  }
  ~InContext() {
    cuThreadExchangeStreamCaptureMode(&mode_);
    cuCtxPopCurrent(&context_);
  }

 private:
  CUcontext context_ = nullptr;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status{};
  cuStreamGetCaptureInfo(stream, &status, nullptr, nullptr, nullptr, nullptr, nullptr);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

struct Guard final : stand_in::GuardOf<c10::kCUDA> {
  void* getStreamNativeHandle(const c10::Stream stream) const override {
    return handle_of(stream.id());
  }
  void record(void** event, const c10::Stream& stream, const c10::DeviceIndex /*device*/,
              const c10::EventFlag /*flag*/) const override {
    const InContext context(stream.device_index());
    if (*event == nullptr) cuEventCreate(reinterpret_cast<CUevent*>(event), 0);
    cuEventRecord(static_cast<CUevent>(*event), handle_of(stream.id()));
  }
  void block(void* event, const c10::Stream& stream) const override {
    const InContext context(stream.device_index());
    cuStreamWaitEvent(handle_of(stream.id()), static_cast<CUevent>(event), 0);
  }
};

/// As with PyTorch's own, a freed block is reused in the order of the stream that it was made on,
/// and one that a capture has seen is the graph's.
struct Allocator final : c10::Allocator {
  struct Block {
    CUdeviceptr address;
    c10::DeviceIndex device;
    CUstream stream;
    bool is_captured;
  };

  c10::DataPtr allocate(std::size_t bytes) override {
    const InContext context(current_device);
    CUstream stream = handle_of(current_streams.at(current_device));
    CUdeviceptr address = 0;
    TORCH_CHECK_WITH(OutOfMemoryError,
                     cuMemAlloc(&address, std::max<std::size_t>(bytes, 1)) == CUDA_SUCCESS,
                     "CUDA out of memory.");
    return {reinterpret_cast<void*>(address),  // NOLINT(performance-no-int-to-ptr)
            new Block{address, current_device, stream, is_capturing(stream)},
            release,
            {c10::kCUDA, current_device}};
  }

  static void release(void* erased) {
    const std::unique_ptr<Block> block(static_cast<Block*>(erased));
    const InContext context(block->device);
    if (!block->is_captured) cuMemFreeAsync(block->address, block->stream);
  }

  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
};

auto& allocator = *new Allocator;
const c10::impl::DeviceGuardImplRegistrar kRegistered(c10::kCUDA, new Guard);

}  // namespace

extern "C" {

_object* stand_in_bytes(std::int64_t count, int device) {
  return stand_in::new_bytes(count, device, allocator, c10::DispatchKey::CUDA);
}

c10::StreamId* stand_in_streams() {
  return current_streams.data();
}
}
