#include "runtime/ascend/device.hpp"

namespace lanewise::runtime::ascend {

Status Device::ask_capture(StreamHandle stream, CaptureId& capture) {
  int state = kNotCapturing;
  RawExecutable raw = nullptr;
  const Status status = api_.mdlRICaptureGetInfo(stream, &state, &raw);
  capture = kNoCapture;
  if (status != Status::Ok || state == kNotCapturing) return status;
  std::unique_lock lock(own_mutex_);
  const auto [entry, is_new] = models_.try_emplace(raw, Model{this, raw, last_capture_ + 1});
  capture = entry->second.id;
  if (!is_new) return status;
  ++last_capture_;
  // ACL takes one callback for a model, and calls it under a lock of its own. If it refuses, what
  // the graph holds is kept for good.
  lock.unlock();
  api_.mdlRIDestroyRegisterCallback.function(raw, forget, &entry->second);
  return status;
}

void Device::forget(void* model) {
  const Model& destroyed = *static_cast<Model*>(model);
  Device& device = *destroyed.device;
  const std::lock_guard lock(device.own_mutex_);
  device.models_.erase(RawExecutable{destroyed.raw});
}

Status Device::finish_capture(StreamHandle stream, RawExecutable& graph) {
  int state = kNotCapturing;
  RawExecutable raw = nullptr;
  api_.mdlRICaptureGetInfo.function(stream, &state, &raw);
  RawExecutable made = nullptr;
  const Status status = api_.mdlRICaptureEnd(stream, &made);
  if (status == Status::Ok) graph = made;
  // It may be gone with no callback, and its address be that of the next one.
  const std::lock_guard lock(own_mutex_);
  if (const auto failed = models_.find(raw); status != Status::Ok && failed != models_.end())
    failed->second.id = ++last_capture_;
  return status;
}

// ACL does not say that it keeps a graph's replays on different streams apart.
Status Device::run_graph(StreamHandle stream, RawExecutable graph) {
  const std::lock_guard lock(replay_mutex_);
  Replay& last = replays_[graph];
  Status status = last.end == nullptr ? new_event(last.end) : Status::Ok;
  if (status == Status::Ok && last.stream != nullptr && last.stream != stream)
    status = wait_event(stream, last.end);
  if (status == Status::Ok) status = api_.mdlRIExecuteAsync(graph, stream);
  if (status != Status::Ok) return status;
  last.stream = stream;
  if (record_event(stream, last.end) != Status::Ok) await_stream(stream);
  return status;
}

Status Device::drop_graph(RawExecutable graph) {
  const std::lock_guard lock(replay_mutex_);
  if (const auto last = replays_.extract(graph); last && last.mapped().end != nullptr)
    drop_event(last.mapped().end);
  return api_.mdlRIDestroy(graph);
}

Status Device::retain_in_foreign(StreamHandle /*stream*/, CaptureId capture, Resource& resource) {
  const std::lock_guard lock(own_mutex_);
  for (auto& [raw, model] : models_) {
    if (model.id != capture) continue;
    model.uses.emplace_back(&resource);
    return Status::Ok;
  }
  return Status::CaptureInvalidated;
}

}  // namespace lanewise::runtime::ascend
