// Capture and replay. A call that is refused spoils no capture.

#include <algorithm>
#include <utility>

#include "acl.hpp"

namespace fake_acl {
namespace {

thread_local int thread_mode = kGlobal;
std::atomic<void*> last_destroyed = nullptr;

/// The last task of each stream must lead to the origin's, as only a record that was waited on
/// does.
bool is_joined(const Model& model) {
  std::vector<bool> leads(model.steps.size());
  leads[model.origin->at.step] = true;
  for (std::size_t step = leads.size(); step-- > 0;) {
    if (!leads[step]) continue;
    for (const std::size_t earlier : model.steps[step].after) leads[earlier] = true;
  }
  return std::ranges::all_of(model.members,
                             [&](const Stream* each) -> bool { return leads[each->at.step]; });
}

void destroy(Guard& guard, Model* model) {
  const std::unique_ptr<Model> owned(model);
  await(guard, add_node({}, model->replays));
  guard.unlock();
  for (const auto& [function, argument] : model->on_destroy) function(argument);
}

}  // namespace

void* Model::operator new(std::size_t bytes) {
  void* memory = last_destroyed.exchange(nullptr);
  return memory != nullptr ? memory : ::operator new(bytes);
}

void Model::operator delete(void* memory) {
  ::operator delete(last_destroyed.exchange(memory));
}

bool this_thread_captures() {
  return std::ranges::count(acl().captures, std::this_thread::get_id(), &Model::thread) != 0;
}

bool mode_forbids() {
  return thread_mode != kRelaxed && std::ranges::any_of(acl().captures, [](const Model* each) {
           if (each->thread == std::this_thread::get_id()) return each->mode != kRelaxed;
           return each->mode == kGlobal && thread_mode == kGlobal;
         });
}

extern "C" {

int aclmdlRICaptureThreadExchangeMode(int* mode) {
  return call(__func__, [&](Guard&) {
    if (*mode < kGlobal || *mode > kRelaxed) return kBadParameter;
    std::swap(*mode, thread_mode);
    return kOk;
  });
}

int aclmdlRICaptureBegin(Stream* handle, int mode) {
  return call_on(__func__, handle, [&](Guard&, Stream& stream) {
    if (mode < kGlobal || mode > kRelaxed) return kBadParameter;
    if (stream.at.capture != nullptr) return kStreamCaptured;
    if (&stream == &stream.context->default_stream) return kImplicitCapture;
    auto* model = new Model{&stream, static_cast<Mode>(mode)};
    model->members.insert(&stream);
    stream.at = {stream.at.point, model, 0};
    acl().captures.insert(model);
    return kOk;
  });
}

int aclmdlRICaptureGetInfo(Stream* handle, int* status, Model** model) {
  return call_on(__func__, handle, [&](Guard&, const Stream& stream) {
    *status = stream.at.capture != nullptr ? 1 : 0;
    if (model != nullptr) *model = stream.at.capture;
    return kOk;
  });
}

int aclmdlRICaptureEnd(Stream* handle, Model** graph) {
  return call_on(__func__, handle, [&](Guard& guard, const Stream& stream) {
    Model* model = stream.at.capture;
    if (model == nullptr) return kNotCaptured;
    if (model->origin != &stream) return kUnmatched;
    if (model->mode != kRelaxed && model->thread != std::this_thread::get_id()) return kWrongThread;
    const bool joined = is_joined(*model);
    for (Stream* member : model->members) member->at.capture = nullptr;
    for (Event* event : acl().events) {
      if (event->at.capture == model) event->at.capture = nullptr;
    }
    acl().captures.erase(model);
    if (!joined) {
      destroy(guard, model);
      return kUnjoined;
    }
    acl().graphs.insert(*graph = model);
    return kOk;
  });
}

/// Nothing keeps replays on different streams apart, since ACL does not promise to.
int aclmdlRIExecuteAsync(Model* model, Stream* handle) {
  return call_on(__func__, handle, [&](Guard&, Stream& stream) {
    if (!acl().graphs.contains(model)) return kBadHandle;
    if (stream.at.capture != nullptr) return kStreamCaptured;
    std::vector<Point> nodes;
    for (const Model::Step& step : model->steps) {
      std::vector<Point> after{stream.at.point};
      for (const std::size_t earlier : step.after) after.push_back(nodes[earlier]);
      nodes.push_back(add_node(step.work, after));
    }
    std::erase_if(model->replays, is_reached);
    stream.at.point = model->replays.emplace_back(add_node({}, nodes));
    return kOk;
  });
}

int aclmdlRIDestroy(Model* model) {
  return call(__func__, [&](Guard& guard) {
    if (acl().graphs.erase(model) == 0) return kBadHandle;
    destroy(guard, model);
    return kOk;
  });
}

int aclmdlRISetName(Model* model, const char* name) {
  return call(__func__, [&](Guard&) {
    if (!acl().graphs.contains(model) && !acl().captures.contains(model)) return kBadHandle;
    model->name = name;
    return kOk;
  });
}

int aclmdlRIGetName(Model* model, std::uint32_t room, char* name) {
  return call(__func__, [&](Guard&) {
    if (!acl().graphs.contains(model) && !acl().captures.contains(model)) return kBadHandle;
    if (model->name.size() >= room) return kBadParameter;
    name[model->name.copy(name, room)] = '\0';
    return kOk;
  });
}
}

}  // namespace fake_acl
