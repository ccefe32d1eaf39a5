// The binder with a driver and an owner of another project's. This driver only prints.
#include <lanewise/binder.hpp>

#include <iostream>

namespace {

using lanewise::EventHandle;
using lanewise::FunctionHandle;
using lanewise::Status;
using lanewise::StreamHandle;
namespace binder = lanewise::binder;

/// Here, a handle is its own name.
template <class Handle>
Handle handle(const char* name) {
  return reinterpret_cast<Handle>(const_cast<char*>(name));
}

class Printer final : public lanewise::Driver {
 public:
  Status fill(StreamHandle stream, lanewise::Region /*region*/,
              std::uint8_t value) noexcept override {
    return print(stream, "fills", value == 0 ? "the cleared region" : "the cancel word");
  }
  Status record(StreamHandle stream, EventHandle event) noexcept override {
    return print(stream, "records", event);
  }
  Status wait(StreamHandle stream, EventHandle event) noexcept override {
    return print(stream, "waits on", event);
  }
  Status launch(StreamHandle stream, FunctionHandle function,
                lanewise::Packet /*packet*/) noexcept override {
    return print(stream, "launches", function);
  }
  Status query(EventHandle /*event*/) noexcept override { return Status::Ok; }

 private:
  static Status print(const void* stream, const char* verb, const void* object) {
    std::cout << static_cast<const char*>(stream) << ' ' << verb << ' '
              << static_cast<const char*>(object) << '\n';
    return Status::Ok;
  }
};

/// For one thread, and so with no lock.
class Owner final : public binder::Owner {
 public:
  Status acquire(const binder::Request& request, binder::Lease& lease) noexcept override {
    lease = {
        .driver = &driver_,
        .control = handle<StreamHandle>("control"),
        .compute = handle<StreamHandle>("compute"),
        .events = {handle<EventHandle>("PrepareTail"), handle<EventHandle>("Start"),
                   handle<EventHandle>("ControlDone"), handle<EventHandle>("ComputeDone"),
                   handle<EventHandle>(request.capturing ? "CapturedTail" : "SerialTail")},
        .previous_caller = previous_,
        .scheduler = handle<FunctionHandle>("the scheduler"),
        .workers = handle<FunctionHandle>("the workers"),
        .packet_bytes = 64,
        .clear = {0x1000, 16},
        .cancel = {0x1000, 4},
    };
    return poisoned_ ? Status::Poisoned : Status::Ok;
  }

  void finish(const binder::Request& request, binder::Outcome outcome) noexcept override {
    poisoned_ = outcome == binder::Outcome::Partial;
    if (outcome == binder::Outcome::Submitted && !request.capturing) previous_ = request.caller;
  }

 private:
  Printer driver_;
  StreamHandle previous_ = nullptr;
  bool poisoned_ = false;
};

}  // namespace

int main() {
  Owner owner;
  std::array<std::byte, 64> packet{};
  const binder::Result result =
      binder::submit(owner, {.caller = handle<StreamHandle>("caller"), .packet = {packet}});
  std::cout << describe(result.error.status) << '\n';
  return result.error ? 1 : 0;
}
