#pragma once

#include <span>
#include <string>

#include "base/function_ref.hpp"
#include "bridge/arguments.hpp"
#include "bridge/native_kernel.hpp"
#include "bridge/takeover.hpp"

namespace lanewise::bridge {

/// What a schema says of where the results go.
struct Convention {
  explicit Convention(const c10::FunctionSchema& schema);

  std::string spelling;
  /// The arguments before any `out`.
  std::size_t inputs = 0;
  /// For each entry.
  std::size_t results = 1;
  /// The argument that takes the first result, if that is not a new tensor.
  std::optional<std::size_t> written;
  bool takes_lists = false;
  /// The places of a reduction's `dim` and `keepdim`.
  std::optional<std::size_t> dim;
  std::optional<std::size_t> keepdim;
  /// The place of a layer norm's list of sizes, which stands for `dim`.
  std::optional<std::size_t> normalized_shape;
};

/// A call that the dispatcher has brought to an override. It borrows all that it is given.
class DispatchedCall final : public AtenCall {
 public:
  /// `box` makes a stack of the same arguments.
  DispatchedCall(const NativeKernel& native, const Convention& convention,
                 std::span<const Argument> arguments, FunctionRef<c10::Stack()> box)
      : native_(native), convention_(convention), arguments_(arguments), box_(box) {}

  State state() const override;
  std::size_t entries() const override;
  Outcome describe(std::size_t entry, Entry& described) override;
  std::optional<ResultDTypes> rehearse(std::size_t entry) override;
  char* allocate(std::size_t entry, std::size_t result, DType dtype,
                 std::span<const std::int64_t> shape, std::span<const std::int64_t> strides,
                 Place place) override;
  void* current_stream(Place place) const override;
  [[noreturn]] void raise_zero_division() const override;

  /// The new tensors, in the order of their entries.
  c10::SmallVector<at::Tensor, kMostResults> made;

 private:
  const at::Tensor* destination(std::size_t entry, std::size_t result) const;
  Outcome describe_output(std::size_t entry, std::size_t result, Operand& described) const;
  Outcome describe_input(const Argument& argument, std::span<const at::Tensor* const> written,
                         Entry& described) const;
  Outcome describe_rows(Entry& described) const;
  Outcome describe_normalized_rows(Entry& described) const;
  c10::Stack small_arguments(std::size_t entry) const;

  const NativeKernel& native_;
  const Convention& convention_;
  std::span<const Argument> arguments_;
  FunctionRef<c10::Stack()> box_;
};

}  // namespace lanewise::bridge
