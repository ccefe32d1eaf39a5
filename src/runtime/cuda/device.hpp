#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/function_ref.hpp"
#include "runtime/cuda/api.hpp"
#include "runtime/cuda/module.hpp"
#include "runtime/device.hpp"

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

/// One GPU, through its primary context, which the frameworks use too. It leaves a thread's current
/// context as it was.
///
/// It refuses what a capture forbids before the driver sees it, so a refusal spoils no capture.
/// What it lets through is made in the relaxed mode, so it spoils none on another thread either.
class Device final : public runtime::Device, private Poller {
 public:
  /// It is never destroyed. Refuses a number that no GPU has.
  static Device& open(int index);
  /// That of this thread's current context, or else 0.
  static int current_index();

  const std::string& model() const { return model_; }
  /// Its compute capability, times ten.
  int architecture() const { return architecture_; }
  int driver_version() const { return api_.version; }

  /// `parameters` points to each of the kernel's, and they are copied.
  Status launch_grid(StreamHandle stream, const Kernel& kernel, std::uint32_t blocks,
                     std::uint32_t threads, void** parameters) noexcept;
  Status encode(const TiledArray& array, void* data, TensorMap& map) noexcept;
  /// A module that is never unloaded, so any stream or graph may use it. A capture allows this.
  Status load_for_good(std::string_view image, ModuleHandle& module) noexcept;

  std::string_view name() const noexcept override { return "cuda"; }
  Capabilities capabilities() const noexcept override { return {}; }
  StreamHandle default_stream() const noexcept override;

  // In memory.cpp.
  Status allocate(std::size_t bytes, MemoryKind kind, void*& memory) noexcept override;
  Status free(void* memory) noexcept override;
  Status copy(StreamHandle stream, void* to, const void* from, std::size_t bytes) noexcept override;
  Status fill(StreamHandle stream, Region region, std::uint8_t value) noexcept override;

  // In queue.cpp.
  Status create_stream(std::size_t packet_bytes, StreamHandle& stream) noexcept override;
  Status destroy_stream(StreamHandle stream) noexcept override;
  Status synchronize_stream(StreamHandle stream, Timeout timeout) noexcept override;
  /// For the streams that it made, and for what others retain.
  Status synchronize(Timeout timeout) noexcept override;
  Status call(StreamHandle stream, HostFunction* function, void* argument) noexcept override;
  Status retain(StreamHandle stream, Resource& resource) noexcept override;

  // In event.cpp.
  Status create_event(EventKind kind, EventHandle& event) noexcept override;
  Status destroy_event(EventHandle event) noexcept override;
  Status event_kind(EventHandle event, EventKind& kind) noexcept override;
  Status record(StreamHandle stream, EventHandle event) noexcept override;
  Status wait(StreamHandle stream, EventHandle event) noexcept override;
  Status query(EventHandle event) noexcept override { return synchronize_event(event, {}); }
  Status synchronize_event(EventHandle event, Timeout timeout) noexcept override;

  // In capture.cpp.
  Status begin_capture(StreamHandle stream) noexcept override;
  Status end_capture(StreamHandle stream, GraphHandle& graph) noexcept override;
  Status capture_of(StreamHandle stream, CaptureId& capture) noexcept override;
  Status replay(StreamHandle stream, GraphHandle graph) noexcept override;
  Status destroy_graph(GraphHandle graph) noexcept override;

  // In module.cpp.
  Status load(std::string_view image, ModuleHandle& module) noexcept override;
  Status unload(ModuleHandle module) noexcept override;
  Status find(ModuleHandle module, std::string_view symbol,
              FunctionHandle& function) noexcept override;
  Status launch(StreamHandle stream, FunctionHandle function, Packet packet) noexcept override;

 private:
  using Work = FunctionRef<Status()>;
  class Graph;

  /// A point in a stream, and the use that ends there, if any.
  struct Mark {
    StreamHandle stream;
    RawEvent event;
    Resource* resource;
  };
  /// One that was begun here.
  struct Capture {
    StreamHandle origin;
    /// Stands for the thread.
    const int* counter;
    std::vector<Use<>> uses{};
  };

  explicit Device(int index);

  // Each makes the context current for the work. The second lets it make the calls that captures
  // forbid, and the third does that unless this thread is capturing.
  Status in_context(Work work) noexcept;
  Status relaxed(Work work) noexcept;
  Status outside_capture(Work work) noexcept;

  /// Asks until the answer is not NotReady, or the time runs out.
  static Status await(Timeout timeout, Work ask);
  Status mark(StreamHandle stream, Resource* resource);
  /// Ends the uses of the marks that were passed. NotReady if some are left.
  Status pass_marks();
  void poll() noexcept override;
  Status retain_in_capture(StreamHandle stream, CaptureId capture, Resource& resource);
  bool is_own(CaptureId capture);
  Status allocate_shared(std::size_t bytes, void*& memory);

  const Api& api_;
  const std::uint32_t fork_depth_;
  std::string model_;
  int architecture_ = 0;
  bool has_pools_ = false;
  RawContext context_ = nullptr;
  /// For its own allocations. It never joins a capture.
  StreamHandle service_ = nullptr;
  std::atomic<bool> has_marks_ = false;

  /// Guards all that follows.
  std::mutex mutex_;
  std::set<StreamHandle> streams_;
  std::vector<Mark> marks_;
  std::vector<RawEvent> spare_events_;
  std::map<CaptureId, Capture> captures_;
  /// Shared memory is kept for reuse, since to free it would wait for every stream.
  std::map<void*, std::size_t> shared_sizes_;
  std::multimap<std::size_t, void*> spare_shared_;
};

}  // namespace lanewise::runtime::cuda
