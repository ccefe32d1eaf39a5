// Gives PyTorch a device on its PrivateUse1 key, over the fake ACL, which is loaded first: its
// current device and streams, an allocator, and storage formats. torch_npu.py adds the ops.

#include "../../cuda/stand_in/device.hpp"

#include <ATen/core/Tensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>

#include <map>
#include <mutex>

extern "C" {
int aclrtSetDevice(std::int32_t device);
int aclrtGetCurrentContext(void** context);
int aclrtSetCurrentContext(void* context);
int aclrtCreateStream(void** stream);
int aclrtMalloc(void** memory, std::size_t bytes, int policy);
int aclmdlRICaptureThreadExchangeMode(int* mode);
int aclmdlRICaptureGetInfo(void* stream, int* status, void** model);
}

namespace {

using stand_in::current_device;
using stand_in::current_streams;

constexpr std::int64_t kPlainFormat = 2;

const int* queued_tasks = nullptr;
void (*drain_tasks)() = nullptr;
bool queue_has_failed = false;

class OnDevice {
 public:
  explicit OnDevice(c10::DeviceIndex device) {
    aclrtGetCurrentContext(&last_);
    TORCH_CHECK(aclrtSetDevice(device) == 0);
    aclmdlRICaptureThreadExchangeMode(&mode_);
  }
  ~OnDevice() {
    aclmdlRICaptureThreadExchangeMode(&mode_);
    if (last_ != nullptr) aclrtSetCurrentContext(last_);
  }

 private:
  void* last_ = nullptr;
  int mode_ = 2;  // Relaxed.
};

/// As in torch_npu, the default stream is not ACL's.
void* handle_of(c10::StreamId id, c10::DeviceIndex device) {
  if (id != 0) return reinterpret_cast<void*>(id);  // NOLINT(performance-no-int-to-ptr)
  static std::array<void*, 8> defaults{};
  static std::array<std::once_flag, 8> made;
  std::call_once(made.at(device), [device] {
    const OnDevice context(device);
    TORCH_CHECK(aclrtCreateStream(&defaults.at(device)) == 0);
  });
  return defaults.at(device);
}

bool is_capturing(void* stream) {
  int status = 0;
  void* model = nullptr;
  aclmdlRICaptureGetInfo(stream, &status, &model);
  return status != 0;
}

/// As with torch_npu's, a freed block is reused by the stream that it was made on, and one that a
/// capture has seen is the graph's.
struct Allocator final : c10::Allocator {
  using Kind = std::pair<void*, std::size_t>;
  struct Block {
    Allocator* owner;
    void* memory;
    /// Its stream and its size.
    Kind kind;
    bool is_captured;
    std::int64_t format = kPlainFormat;
  };

  c10::DataPtr allocate(std::size_t bytes) override {
    const OnDevice context(current_device);
    void* stream = handle_of(current_streams.at(current_device), current_device);
    Block block{this, nullptr, {stream, std::max<std::size_t>(bytes, 1)}, is_capturing(stream)};
    const std::lock_guard lock(mutex);
    if (const auto spare = spares.extract(block.kind)) block.memory = spare.mapped();
    TORCH_CHECK_WITH(
        OutOfMemoryError,
        block.memory != nullptr || aclrtMalloc(&block.memory, block.kind.second, 0) == 0,
        "NPU out of memory.");
    return {block.memory, new Block(block), release, {c10::kPrivateUse1, current_device}};
  }

  static void release(void* erased) {
    const std::unique_ptr<Block> block(static_cast<Block*>(erased));
    const std::lock_guard lock(block->owner->mutex);
    if (!block->is_captured) block->owner->spares.emplace(block->kind, block->memory);
  }

  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

  std::mutex mutex;
  std::multimap<Kind, void*> spares;
};

struct Hooks final : at::PrivateUse1HooksInterface {
  bool hasPrimaryContext(c10::DeviceIndex /*device*/) const override { return true; }
};

std::int64_t& format_of(const c10::TensorImpl& tensor) {
  return static_cast<Allocator::Block*>(tensor.storage().data_ptr().get_context())->format;
}

/// As before torch_npu 2.13, it gives out no stream's handle.
using Guard = stand_in::GuardOf<c10::kPrivateUse1>;

auto& allocator = *new Allocator;
const c10::impl::DeviceGuardImplRegistrar kRegistered(c10::kPrivateUse1, new Guard);

}  // namespace

namespace c10_npu {

struct NPUStream {
  void* stream() const;

  c10::Stream wrapped;
};

void* NPUStream::stream() const {
  if (queue_has_failed) return nullptr;
  // Each device has a queue, and the queue that is drained is the current device's.
  if (*queued_tasks != 0 && wrapped.device_index() == current_device) drain_tasks();
  return handle_of(wrapped.id(), wrapped.device_index());
}

}  // namespace c10_npu

namespace at_npu::native {

std::int64_t get_npu_format(const at::Tensor& tensor) {
  return format_of(*tensor.unsafeGetTensorImpl());
}

}  // namespace at_npu::native

extern "C" {

void stand_in_connect(const int* length, void (*drain)()) {
  queued_tasks = length;
  drain_tasks = drain;
  at::RegisterPrivateUse1HooksInterface(new Hooks);
}

_object* stand_in_bytes(std::int64_t count, int device) {
  return stand_in::new_bytes(count, device, allocator, c10::DispatchKey::PrivateUse1);
}

c10::StreamId* stand_in_streams() {
  return current_streams.data();
}

void* stand_in_handle(c10::StreamId id, int device) {
  return handle_of(id, static_cast<c10::DeviceIndex>(device));
}

int stand_in_device() {
  return current_device;
}

void stand_in_set_device(int device) {
  current_device = static_cast<c10::DeviceIndex>(device);
  aclrtSetDevice(device);
}

void stand_in_fail_queue(int has_failed) {
  queue_has_failed = has_failed != 0;
}

void stand_in_set_format(const c10::TensorImpl* tensor, std::int64_t format) {
  format_of(*tensor) = format;
}
}
