#include "lanewise/fuse.hpp"

#include <algorithm>

#include "api/arguments.hpp"
#include "api/current_stream.hpp"
#include "api/deferral.hpp"
#include "base/error.hpp"
#include "call/bound_call.hpp"
#include "plan/overlap.hpp"
#include "plan/planner.hpp"

namespace lanewise::detail {
namespace {

/// More pending calls than this are run, so that a long loop needs flat memory.
constexpr std::size_t kMostPending = 256;

/// The outputs of a fused kernel are all given.
class RunsPending final : public call::Frontend {
 public:
  char* allocate(const call::NewOutput& /*output*/) override { return nullptr; }
  std::shared_ptr<const void> hold() override { return nullptr; }
};

}  // namespace

void Deferral::watch(const std::vector<View*>& views) {
  struct Span {
    Place place;
    std::uintptr_t low;
    std::uintptr_t high;
    View* view;
  };
  std::vector<Span> spans;
  for (View* view : views) {
    if (view->watched_) settle(view);
    view->watched_ = nullptr;
    const Operand array = ArgumentReader::peek(*view);
    const auto named = [] { return "fuse: an argument"; };
    const plan::Extent extent = plan::extent_of(plan::checked_layout(array, named)).value();
    const auto first = reinterpret_cast<std::uintptr_t>(array.data);
    spans.push_back({array.place, first + static_cast<std::uintptr_t>(extent.low),
                     first + static_cast<std::uintptr_t>(extent.high), view});
    if (view->owner_) owners_.push_back(view->owner_);
  }
  std::ranges::sort(spans, {},
                    [](const Span& x) { return std::tuple(x.place.target, x.place.index, x.low); });
  std::shared_ptr<WatchedMemory> memory;
  std::uintptr_t end = 0;
  for (const auto& [place, low, high, view] : spans) {
    if (low == high) continue;
    if (!memory || memory->place != place || low >= end) {
      memory = std::make_shared<WatchedMemory>(shared_from_this(), ArgumentReader::peek(*view).data,
                                               std::weak_ptr<void>());
      memory->place = place;
      memory->address = memory->start;
      end = 0;
    }
    end = std::max(end, high);
    view->watched_ = memory;
  }
}

bool Deferral::watches(std::span<const Argument> arguments) const {
  return std::ranges::all_of(arguments, [&](const Argument& argument) {
    const View* view = ArgumentReader::as_view(argument);
    if (view == nullptr) return !ArgumentReader::peek(argument).is_array();
    return view->watched_ && view->watched_->deferral.lock().get() == this;
  });
}

void Deferral::add(call::Call call, call::Frontend& frontend, std::span<const Argument> inputs,
                   std::span<const Argument> outputs, std::span<std::optional<Array>> made) {
  const std::lock_guard lock(mutex_);
  call.binds_only = true;
  auto checked = call::naming_errors(call.formula.name, [&] {
    call::BoundCall(call, frontend).allocate_outputs();
    return call::check(call);
  });
  if (checked->elements == 0) return;

  std::vector<call::Location> locations(call.operands.size());
  bool must_run = checked->can_fail || pending_.size() >= kMostPending;
  for (std::size_t i = 0; i < locations.size(); ++i) {
    if (!checked->slots[i].is_array) continue;
    const std::size_t output = i - inputs.size();
    const View* view = nullptr;
    if (call.operands[i].is_array()) {
      view = ArgumentReader::as_view(i < inputs.size() ? inputs[i] : outputs[output]);
    } else {
      Array& array = made[output].value();
      array.watched_ = std::make_shared<WatchedMemory>(
          shared_from_this(), ArgumentReader::peek(array).data, array.owner_);
      array.watched_->place = checked->settings.place;
      array.watched_->bytes = checked->slots[i].bytes;
      view = &array;
    }
    WatchedMemory& memory = *view->watched_;
    locations[i] = {&memory, plan::distance(memory.start, static_cast<const char*>(view->data_))};
    must_run = must_run || memory.is_exposed;
  }
  pending_.add(std::move(checked), call.operands, locations);
  if (must_run) run_locked();
}

void Deferral::run_locked() {
  RunsPending frontend;
  if (pending_.size() != 0) pending_.run(frontend);
}

void Deferral::run() {
  const std::lock_guard lock(mutex_);
  run_locked();
}

void Deferral::settle(const View* view) {
  WatchedMemory* memory = view != nullptr ? view->watched_.get() : nullptr;
  const std::shared_ptr<Deferral> watcher = memory != nullptr ? memory->deferral.lock() : nullptr;
  if (current != nullptr && current != watcher.get()) current->run();
  if (watcher) {
    const std::lock_guard lock(watcher->mutex_);
    memory->is_exposed = true;
    watcher->run_locked();
  }
  if (memory != nullptr && memory->is_incomplete && memory->bytes != 0)
    refuse(ErrorKind::Runtime,
           "the array has no values, since the calls that were to make it failed");
}

FuseScope::FuseScope() {
  if (Deferral::current != nullptr || current_stream != nullptr ||
      call::this_thread.recorder != nullptr)
    return;
  deferral_ = std::make_shared<Deferral>();
  Deferral::current = deferral_.get();
}

FuseScope::~FuseScope() {
  try {
    finish();
  } catch (const std::exception& error) {  // The function's own exception is on its way.
    complain(error.what());
  }
}

void FuseScope::watch(const std::vector<View*>& views) const {
  if (deferral_) deferral_->watch(views);
}

void FuseScope::finish() {
  if (!deferral_) return;
  Deferral::current = nullptr;
  std::exchange(deferral_, nullptr)->run();
}

}  // namespace lanewise::detail
