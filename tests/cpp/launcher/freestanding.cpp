// Links with no library but a memcpy, which shows that the protocol needs no allocator or system.
#include "binder/scheduler.hpp"
#include "binder/worker.hpp"

namespace protocol = lanewise::binder::protocol;

struct Bare {
  static std::uint64_t now() { return 0; }
  static void ring(lanewise::runtime::Bell& bell) { protocol::add(bell.rings, 1); }
  static void wait(lanewise::runtime::Bell& /*bell*/, std::uint32_t /*seen*/,
                   std::uint64_t /*most*/) {}
};

template class protocol::Scheduler<Bare>;

extern "C" void* memcpy(void* to, const void* from, std::size_t bytes) {
  while (bytes-- > 0) static_cast<char*>(to)[bytes] = static_cast<const char*>(from)[bytes];
  return to;
}

extern "C" void work(const protocol::WorkerArguments& shared) {
  protocol::Worker<Bare> worker(shared);
  const auto execute = [](protocol::Item /*item*/) { return lanewise::Status::Ok; };
  worker.arrive() ? worker.serve(execute) : worker.run_alone(execute);
}
