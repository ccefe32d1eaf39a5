#include "binder/cpu/entries.hpp"

#include "binder/scheduler.hpp"
#include "binder/worker.hpp"
#include "runtime/cpu/device.hpp"
#include "runtime/cpu/thread_pool.hpp"
#include "runtime/cpu/waiting.hpp"

namespace lanewise::binder::cpu {
namespace {

using Scheduler = protocol::Scheduler<Host>;
using Worker = protocol::Worker<Host>;

auto executor(const protocol::WorkerArguments& shared, int worker) {
  return [&shared, worker](protocol::Item item) {
    const protocol::Slot& slot = *shared.slot;
    return static_cast<const Body*>(slot.body)->execute(item, slot.image->arguments, worker);
  };
}

void schedule(void* packet) noexcept {
  Scheduler(*static_cast<const protocol::Header*>(packet)).run();
}

/// One worker shakes hands for all, and can finish alone, so a run never waits for the pool.
void work(void* packet) noexcept {
  const auto& shared = *static_cast<const protocol::WorkerArguments*>(packet);
  if (!Worker(shared).arrive()) return;
  const auto serve = [&](int worker) { Worker(shared).serve(executor(shared, worker)); };
  const auto workers = static_cast<int>(shared.slot->image->workers);
  workers > 1 ? runtime::cpu::run_on_pool(workers, serve) : serve(0);
}

void upload(void* packet) noexcept {
  Scheduler(*static_cast<const protocol::Header*>(packet)).upload();
}

void work_alone(void* packet) noexcept {
  const auto& shared = *static_cast<const protocol::WorkerArguments*>(packet);
  Worker(shared).run_alone(executor(shared, 0));
}

}  // namespace

Entries entries(Kind kind) {
  using runtime::cpu::handle_of;
  if (kind == Kind::Ordered) return {kind, handle_of(upload), handle_of(work_alone)};
  return {kind, handle_of(schedule), handle_of(work)};
}

std::uint64_t Host::now() {
  const std::chrono::nanoseconds time = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(time.count());
}

void Host::ring(runtime::Bell& bell) {
  runtime::cpu::ring(bell);
}

void Host::wait(runtime::Bell& bell, std::uint32_t seen, std::uint64_t most_nanoseconds) {
  if (runtime::cpu::linger_until([&] { return protocol::load(bell.rings) != seen; })) return;
  runtime::cpu::sleep_on(bell, seen, std::chrono::nanoseconds(most_nanoseconds));
}

}  // namespace lanewise::binder::cpu
