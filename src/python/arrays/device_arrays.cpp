#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <deque>

#include "backends/registry.hpp"
#include "base/dtype.hpp"
#include "base/names.hpp"
#include "call/call.hpp"
#include "python/arrays/operands.hpp"
#include "python/bindings.hpp"
#include "python/config.hpp"
#include "python/formula/traces.hpp"
#include "python/gil.hpp"
#include "python/launch/current_stream.hpp"
#include "runtime/retirement.hpp"
#include "stream/stream.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;

/// An array on a GPU: its address, dtype, shape, strides in bytes, whether it may be written, and
/// the GPU's number.
using DeviceForm =
    std::tuple<std::uintptr_t, std::string, plan::Dims, plan::Dims, bool, std::uint8_t>;

template <class Pointer>
Pointer from_address(std::uintptr_t address) {
  return reinterpret_cast<Pointer>(address);  // NOLINT(performance-no-int-to-ptr)
}

Place gpu_numbered(std::uint8_t index) {
  if (index >= kMostDevices) refuse(ErrorKind::Value, "there is no device 'cuda:{}'", index);
  return {Target::Cuda, index};
}

nb::dlpack::dtype to_dlpack(DType dtype) {
  using enum nb::dlpack::dtype_code;
  auto code = is_signed(dtype) ? Int : UInt;
  if (is_inexact(dtype)) code = is_complex(dtype) ? Complex : Float;
  if (dtype == DType::Bool) code = Bool;
  if (dtype == DType::BFloat16) code = Bfloat;
  if (is_float8(dtype)) code = dtype == DType::Float8E5M2 ? Float8_E5M2 : Float8_E4M3FN;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * itemsize(dtype)), 1};
}

DType from_dlpack(nb::dlpack::dtype given) {
  for (const DType dtype : kAllDTypes) {
    if (to_dlpack(dtype) == given) return dtype;
  }
  refuse(ErrorKind::Type, "has DLPack's dtype {} of {} bits, which is not supported", given.code,
         given.bits);
}

/// The form of what a DLPack capsule holds, and an object that keeps it alive.
nb::tuple read_capsule(nb::handle capsule) {
  nb::ndarray<> writable;
  const bool may_write = nb::try_cast(capsule, writable, false);
  const auto array =
      may_write ? nb::ndarray<nb::ro>(writable) : nb::cast<nb::ndarray<nb::ro>>(capsule, false);
  const DType dtype = from_dlpack(array.dtype());
  plan::Dims strides(array.stride_ptr(), array.stride_ptr() + array.ndim());
  for (std::int64_t& stride : strides) stride *= itemsize(dtype);
  const DeviceForm form{reinterpret_cast<std::uintptr_t>(array.data()),
                        std::string(name(dtype)),
                        plan::Dims(array.shape_ptr(), array.shape_ptr() + array.ndim()),
                        strides,
                        may_write,
                        static_cast<std::uint8_t>(array.device_id())};
  using Kept = nb::ndarray<nb::ro>;
  return nb::make_tuple(form, nb::capsule(new Kept(array), [](void* kept) noexcept {
                          delete static_cast<Kept*>(kept);
                        }));
}

/// A library may let go of an array that its kernels on the default stream have yet to read.
struct Exported {
  runtime::Device& device;
  runtime::Use<> buffer;

  ~Exported() { std::ignore = device.retain(device.default_stream(), *buffer.release()); }
};

/// A new array in Lanewise's own memory: its address, and an object that exports it by DLPack.
nb::tuple new_array(std::string_view dtype_name, const std::vector<std::size_t>& shape,
                    plan::Dims strides, std::size_t bytes, std::uint8_t index) {
  const DType dtype = find_dtype(dtype_name);
  const Place place = gpu_numbered(index);
  std::shared_ptr<char> buffer;
  without_gil([&] { buffer = backends::make_buffer(place, bytes); });
  const nb::capsule owner(
      new Exported{backends::open_device(place).device, runtime::use_of(buffer)},
      [](void* held) noexcept { delete static_cast<Exported*>(held); });
  for (std::int64_t& stride : strides) stride /= itemsize(dtype);
  return nb::make_tuple(
      reinterpret_cast<std::uintptr_t>(buffer.get()),
      nb::ndarray<nb::array_api>(buffer.get(), shape.size(), shape.data(), owner, strides.data(),
                                 to_dlpack(dtype), nb::device::cuda::value, index));
}

class DescribedFrontend final : public call::Frontend {
 public:
  DescribedFrontend(std::optional<std::uintptr_t> stream, nb::handle allocator, nb::handle kept)
      : stream_(stream), allocator_(allocator), kept_(kept) {}

  char* allocate(const call::NewOutput& output) override {
    return from_address<char*>(nb::cast<std::uintptr_t>(
        allocator_(output.index, name(output.dtype), output.layout.shape, output.layout.strides,
                   output.bytes, output.place.index)));
  }
  std::shared_ptr<const void> hold() override { return share_without_gil(nb::borrow(kept_)); }
  void blocking(FunctionRef<void()> work) override { without_gil(work); }
  std::optional<StreamHandle> stream_on(Place /*place*/) const override {
    if (!stream_) return std::nullopt;
    return from_address<StreamHandle>(*stream_);
  }

 private:
  std::optional<std::uintptr_t> stream_;
  nb::handle allocator_;
  nb::handle kept_;
};

/// `given` has a form or a number for each input, and a form or None for each output. `allocator`
/// makes an output and returns its address. `kept` keeps all the arrays alive.
void call_on_device(const Trace& trace, const nb::list& given, nb::handle config,
                    std::optional<std::uintptr_t> theirs, nb::handle allocator, nb::handle kept) {
  const ops::Formula& formula = *trace.formula;
  ensure(given.size() == formula.parameters.size() + formula.results.size(),
         "operands are missing");
  if (call::this_thread.recorder != nullptr)
    refuse(ErrorKind::Type, "{}: a prepared program takes NumPy arrays and tensors only",
           formula.name);
  std::deque<DeviceForm> forms;
  std::vector<Operand> operands;
  for (const nb::handle each : given) {
    if (nb::isinstance<nb::tuple>(each)) {
      const auto& [address, dtype, shape, strides, writable, index] =
          forms.emplace_back(nb::cast<DeviceForm>(each));
      ensure(shape.size() == strides.size(), "a shape and its strides differ in length");
      operands.push_back(Operand::array(from_address<char*>(address), find_dtype(dtype), shape,
                                        strides.data(), 1, writable, gpu_numbered(index)));
    } else {
      operands.push_back(each.is_none() ? Operand::absent() : describe_number(each.ptr()));
    }
  }
  runtime::collect();
  const std::shared_ptr<stream::Stream> stream = current_stream();
  DescribedFrontend frontend(theirs, allocator, kept);
  call::run({formula,
             operands,
             {Framework::NumPy, DType::Float64},
             to_config(config.is_none() ? nullptr : config.ptr(), formula.name),
             1,
             stream.get()},
            frontend);
}

/// The stream that a producer must order its array for: the current lanewise.Stream, if it is on a
/// GPU. A capture may not wait for outside work, so there it is the default stream, which a replay
/// follows. DLPack's -1, for no ordering, will not do: XLA takes it for a stream's handle.
std::optional<std::intptr_t> consuming_stream() {
  const std::shared_ptr<stream::Stream> stream = current_stream();
  if (!stream || !stream->backend().traits.queues_launches) return std::nullopt;
  return reinterpret_cast<std::intptr_t>(stream->capture() ? stream->device().default_stream()
                                                           : stream->handle());
}

}  // namespace

void bind_device_arrays(nb::module_& module) {
  module.def("read_capsule", read_capsule);
  module.def("new_device_array", new_array);
  module.def("call_on_device", call_on_device, nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg().none(), nb::arg(), nb::arg());
  module.def("consuming_stream", consuming_stream);
}

}  // namespace lanewise::python
