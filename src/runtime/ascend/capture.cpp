#include "runtime/ascend/device.hpp"

namespace lanewise::runtime::ascend {
namespace {

/// A new graph has none. ACL refuses to give a name that does not fit.
bool has_name(const Api& acl, RawExecutable graph) {
  std::array<char, 256> name{};
  return acl.mdlRIGetName.function(graph, name.size(), name.data()) != 0 || name[0] != '\0';
}

}  // namespace

Status Device::ask_capture(StreamHandle stream, CaptureId& capture) {
  int state = kNotCapturing;
  RawExecutable raw = nullptr;
  const Status status = api_.mdlRICaptureGetInfo(stream, &state, &raw);
  capture = kNoCapture;
  if (status != Status::Ok || state == kNotCapturing) return status;
  std::unique_lock lock(own_mutex_);
  // A new graph at the address of an old graph proves that the old graph was destroyed.
  if (const auto old = models_.find(raw);
      old != models_.end() && old->second.is_known_by_name && !has_name(api_, raw)) {
    models_.erase(old);
  }
  const auto [entry, is_new] = models_.try_emplace(raw, Model{this, raw, last_capture_ + 1});
  capture = entry->second.id;
  if (!is_new) return status;
  ++last_capture_;
  lock.unlock();  // ACL calls the callback under a lock of its own.
  if (api_.call_on_destroy != nullptr && api_.call_on_destroy(raw, forget, &entry->second) == 0)
    return status;
  const bool is_named = has_name(api_, raw) || api_.mdlRISetName.function(raw, "lanewise") == 0;
  lock.lock();
  entry->second.is_known_by_name = is_named;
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
