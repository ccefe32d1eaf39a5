#include "call/copies.hpp"

#include <algorithm>
#include <list>

#include "backends/registry.hpp"
#include "base/fork.hpp"
#include "runtime/handles.hpp"

namespace lanewise::call {
namespace {

/// A frontend whose work runs where and how its caller's does.
class Deputy : public Frontend {
 public:
  explicit Deputy(Frontend& caller) : caller_(caller) {}

  void blocking(FunctionRef<void()> work) final { caller_.blocking(work); }
  runtime::cpu::Team team() const final { return caller_.team(); }
  std::optional<StreamHandle> stream_on(Place place) const final {
    return caller_.stream_on(place);
  }
  bool waits_for_faults() const final { return caller_.waits_for_faults(); }

 protected:
  Frontend& caller_;
};

/// A private copy of one input.
class Copy final : public Deputy {
 public:
  Copy(const Call& call, Frontend& caller, const Operand& input)
      : Deputy(caller), place_(input.place) {
    static constinit PerProcess<std::shared_ptr<const ops::Formula>> identity;
    const ops::Formula& formula =
        *identity.get([] { return ops::FormulaBuilder("copy", {"input"}).finish({0}); });
    const std::array operands{input, Operand::absent()};
    run({formula,
         operands,
         call.dialect,
         {},
         call.threads,
         call.sink,
         call.is_recorded,
         call.binds_only},
        *this);
  }

  Operand operand() const {
    return Operand::array(buffer_.get(), dtype_, layout_.shape, layout_.strides.data(), 1, false,
                          place_);
  }

  char* allocate(const NewOutput& output) override {
    dtype_ = output.dtype;
    layout_ = output.layout;
    buffer_ = backends::make_buffer(place_, output.bytes);
    return buffer_.get();
  }

  std::shared_ptr<const void> hold() override {
    return std::make_shared<std::array<std::shared_ptr<const void>, 2>>(
        std::to_array<std::shared_ptr<const void>>({buffer_, caller_.hold()}));
  }

  /// Has the framework's stream keep it, once all that reads it is launched there.
  void leave_to_stream() const {
    const std::optional<StreamHandle> stream =
        backends::traits_of(place_).queues_launches ? stream_on(place_) : std::nullopt;
    if (!stream) return;
    runtime::Device& device = backends::open_device(place_).device;
    retain(device, device.or_default(*stream), runtime::use_of(buffer_));
  }

 private:
  Place place_;
  DType dtype_ = DType::Bool;
  plan::Layout layout_;
  std::shared_ptr<char> buffer_;
};

/// The caller's frontend, which holds the copies too.
class WithCopies final : public Deputy {
 public:
  using Deputy::Deputy;

  char* allocate(const NewOutput& output) override { return caller_.allocate(output); }
  void before_writing() override { caller_.before_writing(); }
  std::function<void()> check_of_writes() override { return caller_.check_of_writes(); }
  void warn(const std::string& message) override { caller_.warn(message); }
  std::shared_ptr<const void> hold() override {
    std::vector owners{caller_.hold()};
    for (Copy& copy : copies) owners.push_back(copy.hold());
    return std::make_shared<decltype(owners)>(std::move(owners));
  }

  std::list<Copy> copies;
};

}  // namespace

// Not inlined, so that a call with no copies has no frame for them.
[[gnu::noinline]] void run_on_copies(const BoundCall& bound, Frontend& frontend,
                                     void (*carry_out)(const Call& call, Frontend& frontend)) {
  const Call& call = bound.call();
  // The plan's layouts stand in for the caller's, which other threads may change meanwhile.
  std::vector<Operand> operands(call.operands.begin(), call.operands.end());
  Call changed = call;
  changed.operands = operands;
  WithCopies with_copies(frontend);
  const auto leave_copies = [&] {
    if (call.sink == nullptr) std::ranges::for_each(with_copies.copies, &Copy::leave_to_stream);
  };
  try {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const auto& slot = bound.cached().plan.slots[i];
      Operand& operand = operands[i];
      if (!operand.is_array() || slot.fresh) continue;
      operand.sizes = slot.layout.shape.data();
      operand.strides = slot.layout.strides.data();
      operand.rank = static_cast<std::uint32_t>(slot.layout.rank());
      operand.stride_unit = 1;
      if (bound.aliasing().must_copy[i])
        operand = with_copies.copies.emplace_back(call, frontend, operand).operand();
    }
    carry_out(changed, with_copies);
  } catch (const std::exception&) {
    leave_copies();
    throw;
  }
  leave_copies();
}

}  // namespace lanewise::call
