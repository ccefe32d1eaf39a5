#include <algorithm>

#include "runtime/cuda/device.hpp"

namespace lanewise::runtime::cuda {

/// What a GraphHandle points to. The handle and each replay that is queued have a use of it.
class Device::Graph final : public Resource {
 public:
  Graph(Device& device, std::vector<Use<>> uses) : device_(device), uses_(std::move(uses)) {}
  ~Graph() override {
    if (executable != nullptr)
      device_.relaxed([&] { return device_.api_.GraphExecDestroy(executable); });
  }

  RawExecutable executable = nullptr;

 private:
  Device& device_;
  std::vector<Use<>> uses_;
};

Status Device::capture_of(StreamHandle stream, CaptureId& capture) noexcept {
  if (stream == nullptr) return Status::InvalidHandle;
  return in_context([&] {
    int state = kNotCapturing;
    std::uint64_t id = 0;
    const Status status =
        api_.StreamGetCaptureInfo(stream, &state, &id, nullptr, nullptr, nullptr, nullptr);
    if (status != Status::Ok) return status;
    // The driver's numbers may begin at 0, and it gives none for a capture that is spoiled.
    capture = state == kNotCapturing ? kNoCapture : state == kCapturing ? id + 1 : ~kNoCapture;
    return status;
  });
}

bool Device::is_own(CaptureId capture) {
  const std::lock_guard lock(mutex_);
  return captures_.contains(capture);
}

// The mode is relaxed, so that a framework may allocate an output meanwhile.
Status Device::begin_capture(StreamHandle stream) noexcept {
  return in_context([&] {
    CaptureId capture = kNoCapture;
    Status status = capture_of(stream, capture);
    if (status == Status::Ok && capture != kNoCapture) status = Status::RefusedUnderCapture;
    if (status == Status::Ok) status = api_.StreamBeginCapture(stream, kRelaxed);
    if (status == Status::Ok) status = capture_of(stream, capture);
    if (status != Status::Ok) return status;
    const std::lock_guard lock(mutex_);
    captures_.emplace(capture, Capture{stream, &captures_of_this_thread()});
    ++captures_of_this_thread();
    return status;
  });
}

Status Device::end_capture(StreamHandle stream, GraphHandle& graph) noexcept {
  return relaxed([&] {
    std::unique_lock lock(mutex_);
    const auto found = std::find_if(captures_.begin(), captures_.end(), [&](const auto& entry) {
      return entry.second.origin == stream && entry.second.counter == &captures_of_this_thread();
    });
    if (found == captures_.end()) return Status::CaptureUnmatched;
    Use<Graph> made(std::make_unique<Graph>(*this, std::move(found->second.uses)).release());
    captures_.erase(found);
    lock.unlock();
    --captures_of_this_thread();
    RawGraph nodes = nullptr;
    Status status = api_.StreamEndCapture(stream, &nodes);
    if (status != Status::Ok) return status;
    status = api_.GraphInstantiateWithFlags(&made->executable, nodes, 0);
    api_.GraphDestroy.function(nodes);
    if (status == Status::Ok) graph = reinterpret_cast<GraphHandle>(made.release());
    return status;
  });
}

Status Device::retain_in_capture(StreamHandle stream, CaptureId capture, Resource& resource) {
  if (const std::lock_guard lock(mutex_); captures_.contains(capture)) {
    captures_.at(capture).uses.emplace_back(&resource);
    return Status::Ok;
  }
  // A framework's graph, and each executable made from it, holds the use by a user object.
  int state = kNotCapturing;
  RawGraph graph = nullptr;
  Status status =
      api_.StreamGetCaptureInfo(stream, &state, nullptr, &graph, nullptr, nullptr, nullptr);
  if (status != Status::Ok) return status;
  if (state != kCapturing) return Status::CaptureInvalidated;
  const auto release = [](void* held) { static_cast<Resource*>(held)->release(); };
  UserObject object = nullptr;
  status = api_.UserObjectCreate(&object, &resource, release, 1, kNoDestructorSync);
  if (status != Status::Ok) return status;
  return api_.GraphRetainUserObject(graph, object, 1, kMoveReference);
}

Status Device::replay(StreamHandle stream, GraphHandle graph) noexcept {
  if (graph == nullptr) return Status::InvalidHandle;
  return relaxed([&] {
    Graph& own = *reinterpret_cast<Graph*>(graph);
    CaptureId capture = kNoCapture;
    Status status = capture_of(stream, capture);
    if (status == Status::Ok && capture != kNoCapture) status = Status::RefusedUnderCapture;
    if (status == Status::Ok) status = api_.GraphLaunch(own.executable, stream);
    // If the mark fails, nothing will tell when the replay is over, so the use is never ended.
    if (status == Status::Ok && own.share()) mark(stream, &own);
    return status;
  });
}

Status Device::destroy_graph(GraphHandle graph) noexcept {
  if (graph == nullptr) return Status::InvalidHandle;
  reinterpret_cast<Graph*>(graph)->release();
  return Status::Ok;
}

}  // namespace lanewise::runtime::cuda
