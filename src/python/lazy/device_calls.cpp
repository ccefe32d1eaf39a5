#include "python/lazy/device_calls.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/names.hpp"
#include "call/deferred.hpp"
#include "python/arrays/operands.hpp"
#include "python/formula/traces.hpp"
#include "python/gil.hpp"
#include "python/lazy/session.hpp"
#include "runtime/retirement.hpp"

namespace lanewise::python::lazy {
namespace {

namespace nb = nanobind;

template <class Pointer>
Pointer pointer_at(std::uintptr_t address) {
  return reinterpret_cast<Pointer>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// The library has allocated it already. A new array's memory is used only if the array is still
/// held when the calls run, and goes back to the library as soon as it is not.
struct DeviceStorage final : call::Storage {
  bool is_needed() const override { return owner.is_valid(); }
  void allocate() override { address = start; }

  char* start = nullptr;
  nb::object owner;
};

/// Python's hold on a DeviceStorage.
struct DeviceMemory {
  DeviceMemory() = default;
  DeviceMemory(DeviceMemory&&) = default;
  ~DeviceMemory() {
    if (storage && storage->address == nullptr) storage->owner.reset();
  }

  std::shared_ptr<DeviceStorage> storage = std::make_shared<DeviceStorage>();
};

/// An array in a DeviceMemory. It does not count as a hold on that memory.
struct DeviceView {
  std::weak_ptr<DeviceStorage> storage;
  std::int64_t offset;
  DType dtype;
  plan::Layout layout;
};

class OnTheirStream final : public call::Frontend {
 public:
  explicit OnTheirStream(std::uintptr_t stream) : stream_(pointer_at<StreamHandle>(stream)) {}

  char* allocate(const call::NewOutput& /*output*/) override {
    throw InternalError("a fused call lacks an output");
  }
  std::shared_ptr<const void> hold() override { return nullptr; }
  void blocking(FunctionRef<void()> work) override { without_gil(work); }
  std::optional<StreamHandle> stream_on(Place /*place*/) const override { return stream_; }

 private:
  StreamHandle stream_;
};

/// Python's caller holds a lock around each use.
class DeviceCalls {
 public:
  explicit DeviceCalls(std::uint8_t gpu) : place_{Target::Cuda, gpu} {
    if (gpu >= kMostDevices) refuse(ErrorKind::Value, "there is no device 'cuda:{}'", gpu);
  }

  /// `owner` keeps it allocated. If it `is_new`, it has no values and no other way leads to it.
  DeviceMemory watch(std::uintptr_t start, std::int64_t bytes, nb::object owner, bool is_new) {
    DeviceMemory memory;
    DeviceStorage& storage = *memory.storage;
    storage.place = place_;
    storage.start = pointer_at<char*>(start);
    storage.bytes = bytes;
    storage.owner = std::move(owner);
    is_new ? void(new_storages_.emplace_back(memory.storage)) : storage.allocate();
    return memory;
  }

  /// `given` has a view or a number for each input, and a view or None for each output. Returns
  /// each output's dtype, shape and strides, or else the reason why it cannot be deferred.
  nb::object check(const Trace& trace, const nb::tuple& given) const {
    try {
      const auto checked_call = check_call(trace, describe(trace, given));
      if (checked_call->can_fail) return nb::str("it can raise an error for some values");
      if (checked_call->elements == 0) return nb::str("it has no elements");
      nb::list outputs;
      for (const auto& slot : std::span(checked_call->slots).last(trace.formula->results.size()))
        outputs.append(nb::make_tuple(name(slot.dtype), slot.layout.shape, slot.layout.strides));
      return outputs;
    } catch (const Error& error) {
      return nb::str(error.what());
    }
  }

  /// For a call that has passed `check`, with all its outputs.
  void add(const Trace& trace, const nb::tuple& given) {
    const std::vector<Operand> operands = describe(trace, given);
    std::vector<call::Location> locations(operands.size());
    for (std::size_t i = 0; i < operands.size(); ++i) {
      ensure(!given[i].is_none(), "a deferred call lacks an output");
      if (!operands[i].is_array()) continue;
      const auto& view = nb::cast<const DeviceView&>(given[i]);
      locations[i] = {view.storage.lock().get(), view.offset};
      ensure(locations[i].storage != nullptr, "a view has outlived its memory");
    }
    pending_.add(check_call(trace, operands), operands, locations);
  }

  std::size_t size() const { return pending_.size(); }

  /// Queues the pending calls. `allocate` takes a size, and returns an object whose `ptr` is the
  /// address of that many bytes for as long as the object lives.
  nb::list run(std::uintptr_t stream, nb::handle allocate) {
    // The library may now write to any array that is still held.
    for (const auto& watched : std::exchange(new_storages_, {})) {
      if (const auto storage = watched.lock(); storage && storage->is_needed()) storage->allocate();
    }
    if (pending_.size() == 0) return {};
    runtime::collect();
    OnTheirStream frontend(stream);
    const auto make_temporary = [&](Place /*place*/, std::size_t bytes) {
      const auto owner = std::make_shared<nb::object>(allocate(bytes));
      return std::shared_ptr<char>(owner,
                                   pointer_at<char*>(nb::cast<std::uintptr_t>(owner->attr("ptr"))));
    };
    return describe_kernels(pending_.run(frontend, make_temporary)->graph);
  }

 private:
  std::vector<Operand> describe(const Trace& trace, const nb::tuple& given) const {
    ensure(given.size() == trace.formula->parameters.size() + trace.formula->results.size(),
           "operands are missing");
    std::vector<Operand> operands;
    for (const nb::handle each : given) {
      if (!nb::isinstance<DeviceView>(each)) {
        operands.push_back(each.is_none() ? Operand::absent() : describe_number(each.ptr()));
        continue;
      }
      // Neither a check nor a noted call looks at an address.
      const auto& view = nb::cast<const DeviceView&>(each);
      operands.push_back(Operand::array(nullptr, view.dtype, view.layout.shape,
                                        view.layout.strides.data(), 1, true, place_));
    }
    return operands;
  }

  static std::shared_ptr<const call::CheckedCall> check_call(const Trace& trace,
                                                             std::span<const Operand> operands) {
    return call::check({*trace.formula, operands, {Framework::NumPy, DType::Float64}, {}, 1});
  }

  Place place_;
  call::Deferred pending_;
  std::vector<std::weak_ptr<DeviceStorage>> new_storages_;
};

DeviceView view_in(const DeviceMemory& memory, std::uintptr_t address, std::string_view dtype_name,
                   plan::Dims shape, plan::Dims strides) {
  ensure(shape.size() == strides.size(), "a shape and its strides differ in length");
  const DType dtype = find_dtype(dtype_name);
  return {memory.storage,
          pointer_at<char*>(address) - memory.storage->start,
          dtype,
          {std::move(shape), std::move(strides), itemsize(dtype)}};
}

}  // namespace

void bind_device_calls(nb::module_& module) {
  const nb::class_<DeviceView> view(module, "DeviceView");
  nb::class_<DeviceMemory>(module, "DeviceMemory").def("view", view_in);
  nb::class_<DeviceCalls>(module, "DeviceCalls")
      .def(nb::init<std::uint8_t>())
      .def("watch", &DeviceCalls::watch)
      .def("check", &DeviceCalls::check)
      .def("add", &DeviceCalls::add)
      .def("__len__", &DeviceCalls::size)
      .def("run", &DeviceCalls::run);
}

}  // namespace lanewise::python::lazy
