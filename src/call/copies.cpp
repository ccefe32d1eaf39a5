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

const ops::Formula& identity() {
  static constinit PerProcess<std::shared_ptr<const ops::Formula>> only;
  return *only.get([] { return ops::FormulaBuilder("copy", {"input"}).finish({0}); });
}

/// Has the caller's stream keep a buffer, once all that uses it is launched there.
void leave_to_stream(const Frontend& caller, Place place, std::shared_ptr<char> buffer) {
  const std::optional<StreamHandle> stream =
      backends::traits_of(place).queues_launches ? caller.stream_on(place) : std::nullopt;
  if (!stream) return;
  runtime::Device& device = backends::open_device(place).device;
  retain(device, device.or_default(*stream), runtime::use_of(std::move(buffer)));
}

/// The call's operands with the plan's layouts, since other threads may change the caller's.
std::vector<Operand> planned_operands(const BoundCall& bound) {
  std::vector<Operand> operands(bound.call().operands.begin(), bound.call().operands.end());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const auto& slot = bound.cached().plan.slots[i];
    Operand& operand = operands[i];
    if (!operand.is_array() || slot.fresh) continue;
    operand.sizes = slot.layout.shape.data();
    operand.strides = slot.layout.strides.data();
    operand.rank = static_cast<std::uint32_t>(slot.layout.rank());
    operand.stride_unit = 1;
  }
  return operands;
}

/// A private copy of one input.
class Copy final : public Deputy {
 public:
  Copy(const Call& call, Frontend& caller, const Operand& input)
      : Deputy(caller), place_(input.place) {
    const std::array operands{input, Operand::absent()};
    run({identity(),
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

  void leave() const { leave_to_stream(*this, place_, buffer_); }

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

/// The caller's frontend, which is not told of writes. Its calls run now, so it holds nothing.
class Unannounced final : public Deputy {
 public:
  using Deputy::Deputy;

  char* allocate(const NewOutput& output) override { return caller_.allocate(output); }
  void warn(const std::string& message) override { caller_.warn(message); }
  std::shared_ptr<const void> hold() override { return nullptr; }
};

/// A dense array that takes a result in place of `out`, with its dimensions in the same order.
struct Draft {
  explicit Draft(const Operand& given) : out(given) {
    std::vector<std::size_t> order = plan::row_major_order(out.rank);
    std::ranges::stable_sort(order, {},
                             [&](std::size_t dim) { return std::abs(out.strides[dim]); });
    layout = plan::dense_layout({out.sizes, out.sizes + out.rank}, order, itemsize(out.dtype));
    buffer =
        backends::make_buffer(out.place, static_cast<std::size_t>(extent_of(layout).value().high));
  }

  Operand operand() const {
    return Operand::array(buffer.get(), out.dtype, layout.shape, layout.strides.data(), 1, true,
                          out.place);
  }

  Operand out;
  plan::Layout layout;
  std::shared_ptr<char> buffer;
};

/// Whether a Flag's condition is false for every element, as where a table has an entry for each
/// value of its index's dtype.
bool never_holds(const ir::Program& kernel, const ir::Node& condition,
                 std::span<const std::uint64_t> uniforms) {
  if (condition.primitive == ir::Primitive::Uniform) return uniforms[condition.bits] == 0;
  if (condition.primitive != ir::Primitive::Lt) return false;
  const ir::Node& last = kernel.nodes[condition.args[0]];
  return last.primitive == ir::Primitive::Uniform && is_unsigned(last.dtype) &&
         uniforms[last.bits] == integer_max(last.dtype);
}

}  // namespace

// Not inlined, so that a call with no copies has no frame for them.
[[gnu::noinline]] void run_on_copies(const BoundCall& bound, Frontend& frontend,
                                     void (*carry_out)(const Call& call, Frontend& frontend)) {
  const Call& call = bound.call();
  std::vector<Operand> operands = planned_operands(bound);
  Call changed = call;
  changed.operands = operands;
  WithCopies with_copies(frontend);
  const auto leave_copies = [&] {
    if (call.sink == nullptr) std::ranges::for_each(with_copies.copies, &Copy::leave);
  };
  try {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (bound.aliasing().must_copy[i])
        operands[i] = with_copies.copies.emplace_back(call, frontend, operands[i]).operand();
    }
    carry_out(changed, with_copies);
  } catch (const std::exception&) {
    leave_copies();
    throw;
  }
  leave_copies();
}

bool could_spoil_outputs(const BoundCall& bound, const Frontend& frontend) {
  const CachedPlan& plan = bound.cached();
  const bool can_wait = !plan.backend->traits.queues_launches || !runtime::this_thread_captures();
  if (!plan.writes_to_out || !plan.has_elements() || bound.call().sink != nullptr ||
      !frontend.waits_for_faults() || !can_wait)
    return false;
  const ir::Program& kernel = plan.program->lowered.kernel;
  return std::ranges::any_of(kernel.nodes, [&](const ir::Node& node) {
    const auto fault = static_cast<ir::Fault>(node.bits);
    return node.primitive == ir::Primitive::Flag &&
           (fault == ir::Fault::IndexOutOfRange || fault == ir::Fault::GatherOutOfRange) &&
           !never_holds(kernel, kernel.nodes[node.args[0]], bound.uniforms());
  });
}

[[gnu::noinline]] void run_aside(const BoundCall& bound, Frontend& frontend,
                                 void (*carry_out)(const Call& call, Frontend& frontend)) {
  const Call& call = bound.call();
  std::vector<Operand> operands = planned_operands(bound);
  std::list<Draft> drafts;
  for (std::size_t i = call.formula.parameters.size(); i < operands.size(); ++i) {
    if (!bound.cached().plan.slots[i].fresh)
      operands[i] = drafts.emplace_back(operands[i]).operand();
  }
  Call changed = call;
  changed.operands = operands;
  Unannounced unannounced(frontend);
  carry_out(changed, unannounced);
  frontend.before_writing();
  for (const Draft& draft : drafts) {
    carry_out({identity(), std::array{draft.operand(), draft.out}, call.dialect, {}, call.threads},
              unannounced);
    leave_to_stream(frontend, draft.out.place, draft.buffer);
  }
}

}  // namespace lanewise::call
