#include "bridge/bridge.hpp"

#include <ATen/Parallel.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/autograd/python_variable.h>

#include "bridge/autograd.hpp"
#include "bridge/dispatcher.hpp"
#include "bridge/graphs.hpp"
#include "bridge/releases.hpp"
#include "bridge/shared_memory.hpp"
#include "bridge/tensors.hpp"
#include "lanewise/error.hpp"

namespace lanewise::bridge {
namespace {

DType to_dtype(c10::ScalarType type) {
  if (const auto dtype = find_dtype(type)) return *dtype;
  throw Error(ErrorKind::Type,
              c10::str("has dtype ", c10::getDtypeNames(type).first, ", which is not supported"));
}

[[noreturn]] void refuse_keys(const at::Tensor& tensor) {
  if (!tensor.is_cpu() && !tensor.is_cuda() && !(tensor.is_privateuseone() && has_npu())) {
    throw Error(ErrorKind::Value,
                c10::str("is on device '", tensor.device(),
                         "'; every tensor of a call must be on the CPU, on CUDA or on an NPU"));
  }
  std::string what = c10::str("is not a plain strided tensor: it has ", tensor.key_set());
  if (tensor.layout() != c10::kStrided)
    what = c10::str("has layout ", tensor.layout(), ", not Strided");
  if (tensor.is_neg()) what = "is a lazily negated view; pass its resolve_neg()";
  if (tensor.is_conj()) what = "is a lazily conjugated view; pass its resolve_conj()";
  throw Error(ErrorKind::Type, what);
}

/// What must see a call on this tensor, in words that continue its name. Null if nothing must.
const char* watcher_of(const at::Tensor& tensor) {
  using c10::DispatchKey;
  if (tensor.requires_grad() && c10::GradMode::is_enabled()) return "requires a gradient";
  if (tensor._fw_grad(0).defined()) return "has a forward gradient";
  constexpr c10::DispatchKeySet kTracers{DispatchKey::Tracer, DispatchKey::PreDispatch,
                                         DispatchKey::Python};
  const bool traced = c10::impl::tls_local_dispatch_key_set().included_.has_any(kTracers);
  return traced ? "is being traced by PyTorch" : nullptr;
}

class InstalledTorch final : public Torch {
 public:
  explicit InstalledTorch(Pool pool) : pool_(pool) {}

  bool is_tensor(PyObject* object) const override { return THPVariable_CheckExact(object); }

  bool needs_dispatcher(PyObject* object) const override {
    const at::Tensor& tensor = THPVariable_Unpack(object);
    return !has_plain_keys(tensor) || watcher_of(tensor) != nullptr;
  }

  std::uint64_t form_of(PyObject* object) const override {
    const at::Tensor& tensor = THPVariable_Unpack(object);
    const auto byte = [](auto fact) { return std::uint64_t{static_cast<std::uint8_t>(fact)}; };
    const c10::Device device = tensor.device();
    return byte(c10::get_default_dtype_as_scalartype()) << 32U | byte(device.type()) << 24U |
           byte(device.index()) << 16U | byte(tensor.scalar_type()) << 8U |
           (tensor.requires_grad() ? 4U : 0U) | (tensor.dim() == 0 ? 2U : 0U) | 1U;
  }

  void check_unwatched(PyObject* object) const override {
    if (const char* watcher = watcher_of(THPVariable_Unpack(object))) {
      throw Error(ErrorKind::Value,
                  c10::str(watcher,
                           ", which a call on a stream or in a program cannot serve; "
                           "pass its detach(), or make the call outside"));
    }
  }

  Operand describe(PyObject* object, bool is_output) const override {
    const at::Tensor& tensor = THPVariable_Unpack(object);
    const DType dtype = to_dtype(tensor.scalar_type());
    if (!has_plain_keys(tensor)) refuse_keys(tensor);
    if (tensor.is_privateuseone()) check_npu_tensor(tensor);
    if (is_output && tensor.is_inference() && !c10::InferenceMode::is_enabled()) {
      throw Error(ErrorKind::Value,
                  "is an inference tensor, which is read-only outside torch.inference_mode()");
    }
    if (storage_was_freed(tensor))
      throw Error(ErrorKind::Value, "has elements, but its storage was freed");
    return to_operand(tensor, dtype, is_output);
  }

  PyObject* allocate(DType dtype, std::span<const std::int64_t> shape,
                     std::span<const std::int64_t> strides, Place place, char*& data) override {
    try {
      // An allocator that is short of memory waits for the device, and so for its host functions.
      std::optional<pybind11::gil_scoped_release> released;
      if (!place.is_host()) released.emplace();
      at::Tensor tensor = new_tensor(dtype, shape, strides, place);
      released.reset();
      data = static_cast<char*>(tensor.mutable_data_ptr());
      return THPVariable_Wrap(std::move(tensor));
    } catch (const std::exception&) {
      if (place.is_host()) throw;
      torch::translate_exception_to_python(std::current_exception());
      return nullptr;
    }
  }

  void* current_stream(Place place) const override { return bridge::current_stream(place); }

  void mark_written(PyObject* object) const override {
    THPVariable_Unpack(object).unsafeGetTensorImpl()->bump_version();
  }

  void* hold_storage(PyObject* object) const override {
    return c10::Storage(THPVariable_Unpack(object).storage()).unsafeReleaseStorageImpl();
  }

  void release_storage(void* storage) const override {
    c10::intrusive_ptr<c10::StorageImpl>::reclaim(static_cast<c10::StorageImpl*>(storage));
  }

  const void* memory_of(void* storage) const override {
    return static_cast<c10::StorageImpl*>(storage)->data();
  }

  void* hold_memory(void* storage) const override {
    return share_memory(*static_cast<c10::StorageImpl*>(storage), pool_.free);
  }

  void release_memory(void* storage, void* memory) const override {
    unshare_memory(*static_cast<c10::StorageImpl*>(storage), memory);
  }

  void adopt(PyObject* object, PyObject* source) const override {
    const at::Tensor& from = THPVariable_Unpack(source);
    c10::TensorImpl& tensor = *THPVariable_Unpack(object).unsafeGetTensorImpl();
    tensor.set_storage_keep_dtype(from.storage());
    tensor.set_sizes_and_strides(from.sizes(), from.strides(), 0);
  }

  DType default_float() const override { return default_dtype(); }

  int threads() const override { return at::get_num_threads(); }

  void run_team(int members, FunctionRef<void(int)> work) const override {
    run_on_torch_threads(members, work);
  }

  Dispatcher& dispatcher() override { return installed_dispatcher(); }

  Graphs& graphs() override { return installed_graphs(); }

  Autograd& autograd() override { return installed_autograd(); }

 private:
  Pool pool_;
};

}  // namespace

extern "C" LANEWISE_API Torch* lanewise_connect_torch(Pool pool) {
  lend_pool(pool);
  return new InstalledTorch(pool);
}

}  // namespace lanewise::bridge
