#pragma once

#include <condition_variable>
#include <cstring>

#include "../support.hpp"
#include "ascend_rig.hpp"
#include "binder/cpu/entries.hpp"
#include "cuda_rig.hpp"
#include "shim.hpp"

namespace lanewise {

/// A wait that takes this long has hung.
inline constexpr std::chrono::seconds kPatience{60};

/// Holds a stream, or a task, until it is opened.
class Gate {
 public:
  void open() {
    const std::lock_guard lock(mutex_);
    open_ = true;
    if (word_ != nullptr) *word_ = 1;
    opened_.notify_all();
  }

  bool pass() {
    std::unique_lock lock(mutex_);
    return opened_.wait_for(lock, kPatience, [&] { return open_; });
  }

  void block(runtime::Device& device, StreamHandle stream) {
    if (device.name() == "cuda") {
      const std::lock_guard lock(mutex_);
      if (word_ == nullptr) *(word_ = gpu_gates().new_word()) = open_ ? 1 : 0;
      EXPECT_EQ(gpu_gates().block(stream, word_), Status::Ok);
      return;
    }
    const auto wait = [](void* self) noexcept { EXPECT_TRUE(static_cast<Gate*>(self)->pass()); };
    EXPECT_EQ(device.call(stream, wait, this), Status::Ok);
  }

 private:
  std::mutex mutex_;
  std::condition_variable opened_;
  bool open_ = false;
  std::atomic<std::uint32_t>* word_ = nullptr;
};

/// Carries out a part, with the launch's one argument.
using Work = std::function<Status(binder::protocol::Item, int argument)>;

inline binder::Blueprint blueprint_of(std::vector<binder::Blueprint::Task> tasks, Work work,
                                      std::uint32_t workers = 2) {
  struct Body final : binder::cpu::Body {
    explicit Body(Work given) : work(std::move(given)) {}
    Status execute(binder::protocol::Item item, const std::byte* arguments,
                   int /*worker*/) const noexcept override {
      int argument = 0;
      std::memcpy(&argument, arguments, sizeof argument);
      return work(item, argument);
    }
    Work work;
  };
  const std::shared_ptr<const binder::cpu::Body> body = std::make_shared<Body>(std::move(work));
  return {std::move(tasks), sizeof(int), workers, body};
}

/// A callable, and what a submit of it needs.
struct Job {
  explicit Job(std::shared_ptr<binder::Callable> prepared)
      : callable(std::move(prepared)), packet(callable->make_packet()) {}

  binder::protocol::Header& header() {
    return *reinterpret_cast<binder::protocol::Header*>(packet.data());
  }
  binder::Request request(StreamHandle caller, bool capturing = false) {
    return {caller, capturing, callable.get(), {packet, binder::kPlaceholders}};
  }

  std::shared_ptr<binder::Callable> callable;
  std::vector<std::byte> packet;
};

/// A real context over the shim, and two streams to call it from.
struct Rig {
  explicit Rig(binder::ContextOptions options = {binder::cpu::entries()},
               runtime::Device& beneath = runtime::cpu::device())
      : inner(beneath), kind(options.entries.kind), context(device, options) {}
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig() { settle(); }

  /// Each run adds its argument to `total`, in the second of two tasks.
  Job adder() {
    if (inner.name() == "cuda") return Job(context.prepare(adder_on_gpu(&total)));
    if (inner.name() == "ascend") return Job(context.prepare(adder_on_npu(&total, kind)));
    return Job(context.prepare(blueprint_of({{2}, {1, {0}}}, [this](auto item, int amount) {
      total += item.task == 1 ? amount : 0;
      return Status::Ok;
    })));
  }

  binder::Submitted submit(Job& job, StreamHandle stream, int argument = 1) {
    std::memcpy(&job.packet[binder::kArgumentsOffset], &argument, sizeof argument);
    return context.submit(*job.callable, stream, job.packet, *runtime::use_of(job.callable));
  }
  Status try_submit(Job& job, StreamHandle stream, int argument = 1) {
    return submit(job, stream, argument).error.status;
  }

  template <class Enqueue>
  runtime::Graph capture(StreamHandle stream, Enqueue enqueue) {
    EXPECT_EQ(device.begin_capture(stream), Status::Ok);
    enqueue();
    runtime::GraphHandle graph = nullptr;
    EXPECT_EQ(device.end_capture(stream, graph), Status::Ok);
    return {device, graph};
  }
  runtime::Graph capture(Job& job, StreamHandle stream, int argument = 1) {
    return capture(stream, [&] { EXPECT_EQ(try_submit(job, stream, argument), Status::Ok); });
  }

  /// Waits for all work, retires what it held, and returns `total`.
  int settle() {
    EXPECT_EQ(inner.synchronize(kPatience), Status::Ok) << "it hangs";
    runtime::collect();
    return total;
  }

  runtime::Device& inner;
  binder::Kind kind;
  Shim device{inner};
  runtime::Memory shared = runtime::allocate(inner, sizeof(int), runtime::MemoryKind::Shared);
  std::atomic<int>& total = *new (shared.get()) std::atomic<int>(0);
  binder::Context context;
  std::array<runtime::Stream, 2> streams{runtime::make_stream(device),
                                         runtime::make_stream(device)};
  StreamHandle first = streams[0].get();
  StreamHandle second = streams[1].get();
};

}  // namespace lanewise
