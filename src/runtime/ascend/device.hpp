#pragma once

#include <map>
#include <mutex>
#include <string>

#include "runtime/ascend/api.hpp"
#include "runtime/ascend/module.hpp"

namespace lanewise::runtime::ascend {

/// When the blocks of a launch start. Blocks that wait for each other must start together, or two
/// launches could each hold some of the cores.
enum class Start : std::uint8_t { AsCoresAreFree, Together };

/// One NPU, through the default context that a framework uses too. A thread that had another
/// context gets it back. ACL cannot make a thread have none again.
class Device final : public vendor::Device {
 public:
  /// It is never destroyed. Refuses a number that no device has.
  static Device& open(int index);
  /// That of this thread's current context, or else 0.
  static int current_index();

  /// The chip's name, such as "Ascend910B3".
  const std::string& model() const { return model_; }
  const std::string& release() const { return api_.release; }
  int vector_cores() const { return vector_cores_; }

  /// The driver may write to the packet's placeholders.
  Status launch_blocks(StreamHandle stream, const Kernel& kernel, std::uint32_t blocks,
                       Packet packet, Start start = Start::AsCoresAreFree) noexcept;
  /// An AArch64 library for the AICPU, which is never unloaded.
  Status load_control(std::string_view library, const char* symbol, const Kernel*& kernel) noexcept;
  /// To the device, at once and in no stream's order.
  Status write(void* to, const void* from, std::size_t bytes) noexcept;

  /// A fill with 0 or 0xff of at most this, at a multiple of 64, makes ACL allocate nothing.
  static constexpr std::size_t kPatternBytes = std::size_t{32} << 10U;

  std::string_view name() const noexcept override { return "ascend"; }
  /// A host function holds up those of other streams, though AICPU and AICore do run at once.
  Capabilities capabilities() const noexcept override { return {false, false, true}; }
  StreamHandle default_stream() const noexcept override { return default_stream_; }
  Status call(StreamHandle stream, HostFunction* function, void* argument) noexcept override;

  // In memory.cpp.
  Status copy(StreamHandle stream, void* to, const void* from, std::size_t bytes) noexcept override;
  Status fill(StreamHandle stream, Region region, std::uint8_t value) noexcept override;

 private:
  /// A graph from the start of its capture until it is destroyed. ACL reuses their addresses.
  struct Model {
    Device* device;
    RawExecutable raw;
    CaptureId id;
    std::vector<Use<>> uses{};
    /// ACL will not say when it is destroyed, so it was given a name that a later graph lacks.
    bool is_known_by_name = false;
  };
  /// A graph's latest.
  struct Replay {
    StreamHandle stream;
    RawEvent end;
  };

  explicit Device(int index);

  Status enter(void*& previous) noexcept override;
  void leave(void* previous) noexcept override;
  Status exchange_mode(int& mode) noexcept override {
    return api_.mdlRICaptureThreadExchangeMode(&mode);
  }

  Status new_stream(StreamHandle& stream) override { return api_.rtCreateStream(&stream); }
  Status drop_stream(StreamHandle stream) override;
  Status ask_stream(StreamHandle stream) override;
  Status await_stream(StreamHandle stream) override { return api_.rtSynchronizeStream(stream); }
  /// No other kind can be both waited for and captured.
  Status new_event(RawEvent& event) override {
    return api_.rtCreateEventExWithFlag(&event, kEventForWaits);
  }
  Status drop_event(RawEvent event) override { return api_.rtDestroyEvent(event); }
  Status record_event(StreamHandle stream, RawEvent event) override {
    return api_.rtRecordEvent(event, stream);
  }
  Status wait_event(StreamHandle stream, RawEvent event) override {
    return api_.rtStreamWaitEvent(stream, event);
  }
  Status ask_event(RawEvent event) override;

  // Those with no body here are in capture.cpp.
  Status ask_capture(StreamHandle stream, CaptureId& capture) override;
  Status start_capture(StreamHandle stream) override {
    return api_.mdlRICaptureBegin(stream, kRelaxed);
  }
  Status finish_capture(StreamHandle stream, RawExecutable& graph) override;
  Status run_graph(StreamHandle stream, RawExecutable graph) override;
  Status drop_graph(RawExecutable graph) override;
  Status retain_in_foreign(StreamHandle stream, CaptureId capture, Resource& resource) override;
  static void forget(void* model);

  // Those with no body here are in memory.cpp.
  Status make_patterns();
  Status new_memory(std::size_t bytes, void*& memory) override;
  Status drop_memory(void* memory) override { return api_.rtFree(memory); }
  Status new_shared(std::size_t bytes, void*& memory, void*& mapped) override;

  // Those with no body here are in module.cpp.
  Status new_module(const std::string& image, RawModule& module) override;
  Status drop_module(RawModule module) override { return api_.rtBinaryUnLoad(module); }
  Status new_kernel(RawModule module, const char* symbol,
                    std::shared_ptr<const vendor::Function>& kernel) override;

  const Api& api_;
  std::string model_;
  int vector_cores_ = 0;
  RawContext context_ = nullptr;
  StreamHandle default_stream_ = nullptr;
  /// On the device: kPatternBytes of zeros, and then as many of 0xff.
  std::byte* patterns_ = nullptr;

  /// Guards `replays_`, and is held while one is enqueued.
  std::mutex replay_mutex_;
  std::map<RawExecutable, Replay> replays_;

  /// Guards what follows.
  std::mutex own_mutex_;
  std::map<RawExecutable, Model> models_;
  CaptureId last_capture_ = kNoCapture;
  /// They still have work, which ACL would wait for if they were destroyed now.
  std::vector<StreamHandle> dropped_streams_;
};

}  // namespace lanewise::runtime::ascend
