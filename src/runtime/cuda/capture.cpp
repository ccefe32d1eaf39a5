#include "runtime/cuda/device.hpp"

namespace lanewise::runtime::cuda {

Status Device::ask_capture(StreamHandle stream, CaptureId& capture) {
  int state = kNotCapturing;
  std::uint64_t id = 0;
  const Status status =
      api_.StreamGetCaptureInfo(stream, &state, &id, nullptr, nullptr, nullptr, nullptr);
  // The driver's numbers may begin at 0, and it gives none for a capture that is spoiled.
  if (status == Status::Ok)
    capture = state == kNotCapturing ? kNoCapture : state == kCapturing ? id + 1 : ~kNoCapture;
  return status;
}

Status Device::finish_capture(StreamHandle stream, RawExecutable& graph) {
  RawGraph nodes = nullptr;
  if (const Status status = api_.StreamEndCapture(stream, &nodes); status != Status::Ok)
    return status;
  const Status status = api_.GraphInstantiateWithFlags(&graph, nodes, 0);
  api_.GraphDestroy.function(nodes);
  return status;
}

// The graph, and each executable that is made from it, holds the use by a user object.
Status Device::retain_in_foreign(StreamHandle stream, CaptureId /*capture*/, Resource& resource) {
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

}  // namespace lanewise::runtime::cuda
