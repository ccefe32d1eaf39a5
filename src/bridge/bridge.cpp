#include "bridge/bridge.hpp"

#include <ATen/EmptyTensor.h>
#include <ATen/Parallel.h>
#include <c10/core/DefaultDtype.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>
#include <torch/csrc/autograd/python_variable.h>
#include <torch/csrc/stable/c/shim.h>

#include <algorithm>
#include <array>

#include "lanewise/error.hpp"
#include "lanewise/limits.hpp"

namespace lanewise::bridge {
namespace {

using c10::DispatchKey;
using c10::ScalarType;

/// Indexed by DType.
constexpr std::array kScalarTypes{
    ScalarType::Bool,          ScalarType::Char,          ScalarType::Short,
    ScalarType::Int,           ScalarType::Long,          ScalarType::Byte,
    ScalarType::UInt16,        ScalarType::UInt32,        ScalarType::UInt64,
    ScalarType::Float8_e4m3fn, ScalarType::Float8_e5m2,   ScalarType::Half,
    ScalarType::BFloat16,      ScalarType::Float,         ScalarType::Double,
    ScalarType::ComplexFloat,  ScalarType::ComplexDouble,
};
static_assert(kScalarTypes.size() == detail::kDTypes.size());

/// A tensor with any other key is not just strided memory on the CPU.
constexpr c10::DispatchKeySet kPlainKeys{DispatchKey::CPU, DispatchKey::ADInplaceOrView,
                                         DispatchKey::AutogradCPU, DispatchKey::AutocastCPU};

DType to_dtype(ScalarType type) {
  const auto* found = std::find(kScalarTypes.begin(), kScalarTypes.end(), type);
  if (found != kScalarTypes.end()) return static_cast<DType>(found - kScalarTypes.begin());
  throw Error(ErrorKind::Type,
              c10::str("has dtype ", c10::getDtypeNames(type).first, ", which is not supported"));
}

[[noreturn]] void refuse_keys(const at::Tensor& tensor) {
  if (!tensor.is_cpu()) {
    throw Error(ErrorKind::Value, c10::str("is on device '", tensor.device(),
                                           "'; every tensor of a call must be on the CPU"));
  }
  std::string what = c10::str("is not a plain strided tensor: it has ", tensor.key_set());
  if (tensor.layout() != c10::kStrided)
    what = c10::str("has layout ", tensor.layout(), ", not Strided");
  if (tensor.is_neg()) what = "is a lazily negated view; pass its resolve_neg()";
  if (tensor.is_conj()) what = "is a lazily conjugated view; pass its resolve_conj()";
  throw Error(ErrorKind::Type, what);
}

void check_autograd(const at::Tensor& tensor, bool is_output) {
  if (tensor.requires_grad() && c10::GradMode::is_enabled()) {
    throw Error(ErrorKind::Value,
                "requires a gradient, and Lanewise does not compute gradients; pass its detach() "
                "or call under torch.no_grad()");
  }
  if (tensor._fw_grad(0).defined()) {
    throw Error(ErrorKind::Value,
                "has a forward gradient, and Lanewise does not compute gradients");
  }
  if (is_output && tensor.is_inference() && !c10::InferenceMode::is_enabled()) {
    throw Error(ErrorKind::Value,
                "is an inference tensor, which is read-only outside torch.inference_mode()");
  }
}

/// A tracer sees only PyTorch's own ops, and would record a kernel's result as a constant.
void check_not_traced() {
  const c10::DispatchKeySet active = c10::impl::tls_local_dispatch_key_set().included_;
  const bool by_proxy =
      active.has(DispatchKey::Python) &&
      c10::impl::TorchDispatchModeTLS::get_mode(c10::impl::TorchDispatchModeKey::PROXY);
  if (active.has(DispatchKey::Tracer) || active.has(DispatchKey::PreDispatch) || by_proxy) {
    throw Error(ErrorKind::Type, "is being traced by PyTorch, which cannot record a Lanewise call");
  }
}

class PoolAllocator final : public c10::Allocator {
 public:
  explicit PoolAllocator(Pool pool) : pool_(pool) {}

  c10::DataPtr allocate(std::size_t bytes) override {
    void* buffer = bytes != 0 ? pool_.allocate(bytes) : nullptr;
    return {buffer, buffer, pool_.free, c10::DeviceType::CPU};
  }
  c10::DeleterFnPtr raw_deleter() const override { return pool_.free; }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  Pool pool_;
};

class InstalledTorch final : public Torch {
 public:
  explicit InstalledTorch(Pool pool) : allocator_(pool) {}

  bool is_tensor(PyObject* object) const override { return THPVariable_CheckExact(object); }

  Operand describe(PyObject* object, bool is_output) const override {
    const at::Tensor& tensor = THPVariable_Unpack(object);
    const DType dtype = to_dtype(tensor.scalar_type());
    if ((tensor.key_set() | kPlainKeys) != kPlainKeys) refuse_keys(tensor);
    check_autograd(tensor, is_output);
    check_not_traced();
    if (tensor.numel() != 0 && tensor.storage().nbytes() == 0) {
      throw Error(ErrorKind::Value, "has elements, but its storage was freed");
    }
    // Only an output asks for the mutable pointer, which ends copy-on-write sharing.
    const void* data = is_output ? tensor.mutable_data_ptr() : tensor.const_data_ptr();
    const c10::IntArrayRef shape = tensor.sizes();
    return Operand::array(data, dtype, {shape.data(), shape.size()}, tensor.strides().data(),
                          itemsize(dtype), true);
  }

  PyObject* allocate(DType dtype, std::span<const std::int64_t> shape,
                     std::span<const std::int64_t> strides, bool pooled, char*& data) override {
    std::array<std::int64_t, kMaxRank> steps;  // NOLINT(*-member-init)
    const int shift = std::countr_zero(static_cast<unsigned>(itemsize(dtype)));
    for (std::size_t dim = 0; dim < strides.size(); ++dim) steps[dim] = strides[dim] >> shift;
    at::TensorBase tensor = at::detail::empty_strided_generic(
        {shape.data(), shape.size()}, {steps.data(), strides.size()},
        pooled ? &allocator_ : c10::GetAllocator(c10::DeviceType::CPU),
        c10::DispatchKeySet(DispatchKey::CPU), kScalarTypes[static_cast<std::size_t>(dtype)]);
    data = static_cast<char*>(tensor.mutable_data_ptr());
    return THPVariable_Wrap(std::move(tensor));
  }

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

  void adopt(PyObject* object, PyObject* source) const override {
    const at::Tensor& from = THPVariable_Unpack(source);
    c10::TensorImpl& tensor = *THPVariable_Unpack(object).unsafeGetTensorImpl();
    tensor.set_storage_keep_dtype(from.storage());
    tensor.set_sizes_and_strides(from.sizes(), from.strides(), 0);
  }

  DType default_float() const override { return to_dtype(c10::get_default_dtype_as_scalartype()); }

  int threads() const override { return at::get_num_threads(); }

  // at::parallel_for is inline, and would need this library to link an OpenMP runtime of its own.
  void run_team(int members, FunctionRef<void(int)> work) const override {
    const auto chunk = [](std::int64_t first, std::int64_t /*end*/, void* erased) {
      (*static_cast<FunctionRef<void(int)>*>(erased))(static_cast<int>(first));
    };
    if (torch_parallel_for(0, members, 1, chunk, &work) != AOTI_TORCH_SUCCESS) work(0);
  }

 private:
  PoolAllocator allocator_;
};

}  // namespace

extern "C" LANEWISE_API Torch* lanewise_connect_torch(Pool pool) {
  return new InstalledTorch(pool);
}

}  // namespace lanewise::bridge
