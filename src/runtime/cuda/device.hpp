#pragma once

#include <string>

#include "runtime/cuda/api.hpp"
#include "runtime/cuda/module.hpp"

namespace lanewise::runtime::cuda {

/// An array of five dimensions, the first of them contiguous, and the tile that one copy takes.
struct TiledArray {
  int itemsize;
  std::array<std::uint64_t, 5> sizes;
  /// In bytes, of all but the first dimension.
  std::array<std::uint64_t, 4> strides;
  /// Of the tile, in the first two.
  std::uint32_t side;
};

/// How much arithmetic a GPU can do while its memory is the limit. The defaults are an H100's.
struct Balance {
  /// That its threads can issue in the time that a byte takes to or from memory.
  double instructions_per_byte = 11;
  /// How many others take as long as an instruction in float64.
  int float64_cost = 2;
};

/// One GPU, through its primary context, which the frameworks use too. It leaves a thread's current
/// context as it was.
class Device final : public vendor::Device {
 public:
  /// It is never destroyed. Refuses a number that no GPU has.
  static Device& open(int index);
  /// That of this thread's current context, or else 0.
  static int current_index();

  const std::string& model() const { return model_; }
  /// Its compute capability, times ten.
  int architecture() const { return architecture_; }
  const Balance& balance() const { return balance_; }
  int driver_version() const { return api_.version; }

  /// `parameters` points to each of the kernel's, and they are copied.
  Status launch_grid(StreamHandle stream, const Kernel& kernel, std::uint32_t blocks,
                     std::uint32_t threads, void** parameters) noexcept;
  Status encode(const TiledArray& array, void* data, TensorMap& map) noexcept;

  std::string_view name() const noexcept override { return "cuda"; }
  Capabilities capabilities() const noexcept override { return {}; }
  StreamHandle default_stream() const noexcept override;

  // In memory.cpp.
  void release_spare_memory() noexcept override;
  /// Gives `queue` memory that lasts for what it queues on the stream. Under capture, whoever
  /// began it, the graph keeps that memory.
  Status with_scratch(StreamHandle stream, std::size_t bytes,
                      FunctionRef<Status(void*)> queue) noexcept;
  Status copy(StreamHandle stream, void* to, const void* from, std::size_t bytes) noexcept override;
  Status fill(StreamHandle stream, Region region, std::uint8_t value) noexcept override;

  Status call(StreamHandle stream, HostFunction* function, void* argument) noexcept override;

 private:
  explicit Device(int index);

  Status enter(void*& previous) noexcept override;
  void leave(void* previous) noexcept override;
  Status exchange_mode(int& mode) noexcept override {
    return api_.ThreadExchangeStreamCaptureMode(&mode);
  }

  Status new_stream(StreamHandle& stream) override {
    return api_.StreamCreate(&stream, kNonBlocking);
  }
  Status drop_stream(StreamHandle stream) override { return api_.StreamDestroy(stream); }
  Status ask_stream(StreamHandle stream) override { return api_.StreamQuery(stream); }
  Status await_stream(StreamHandle stream) override { return api_.StreamSynchronize(stream); }
  Status new_event(RawEvent& event) override { return api_.EventCreate(&event, kNoTiming); }
  Status drop_event(RawEvent event) override { return api_.EventDestroy(event); }
  Status record_event(StreamHandle stream, RawEvent event) override {
    return api_.EventRecord(event, stream);
  }
  Status wait_event(StreamHandle stream, RawEvent event) override {
    return api_.StreamWaitEvent(stream, event, 0);
  }
  Status ask_event(RawEvent event) override { return api_.EventQuery(event); }

  // Those with no body here are in capture.cpp.
  Status ask_capture(StreamHandle stream, CaptureId& capture) override;
  Status start_capture(StreamHandle stream) override {
    return api_.StreamBeginCapture(stream, kRelaxed);
  }
  Status finish_capture(StreamHandle stream, RawExecutable& graph) override;
  Status run_graph(StreamHandle stream, RawExecutable graph) override {
    return api_.GraphLaunch(graph, stream);
  }
  Status drop_graph(RawExecutable graph) override { return api_.GraphExecDestroy(graph); }
  Status retain_in_foreign(StreamHandle stream, CaptureId capture, Resource& resource) override;

  // In memory.cpp.
  Status make_pool(int device);
  Status new_memory(std::size_t bytes, void*& memory) override;
  Status new_scratch(std::size_t bytes, void*& memory) override;
  Status drop_memory(void* memory) override;
  Status new_shared(std::size_t bytes, void*& memory, void*& mapped) override;

  // Those with no body here are in module.cpp.
  Status new_module(const std::string& image, RawModule& module) override;
  Status drop_module(RawModule module) override { return api_.ModuleUnload(module); }
  Status new_kernel(RawModule module, const char* symbol,
                    std::shared_ptr<const vendor::Function>& kernel) override;

  const Api& api_;
  std::string model_;
  int architecture_ = 0;
  Balance balance_;
  /// Null on a GPU that has no pools.
  RawPool pool_ = nullptr;
  RawContext context_ = nullptr;
  /// For its own allocations. It never joins a capture.
  StreamHandle service_ = nullptr;
};

}  // namespace lanewise::runtime::cuda
