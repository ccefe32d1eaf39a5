#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include "bridge/draw.hpp"

namespace lanewise::bridge {

/// Fills the tensor by PyTorch's own kernel. `chances` may be undefined.
void draw_natively(at::Tensor& tensor, const Draw& draw, const at::Tensor& chances,
                   const std::optional<at::Generator>& generator);

/// A random op's call on a tensor, which it borrows.
class TensorDraw final : public DrawCall {
 public:
  /// `draw` has the distribution and its numbers. `chances` may be undefined.
  TensorDraw(const at::Tensor& tensor, const Draw& draw, at::Tensor chances,
             std::optional<at::Generator> generator)
      : tensor_(tensor),
        draw_(draw),
        chances_(std::move(chances)),
        generator_(std::move(generator)) {}

  Distribution distribution() const override { return draw_.distribution; }
  std::int64_t elements() const override { return tensor_.numel(); }
  int threads() const override;
  Outcome describe(Draw& described) override;
  bool rehearse(const Draw& draw, TwisterState& state, char* elements) const override;
  bool fill(FunctionRef<void(TwisterState& state, char* elements)> write) override;

 private:
  Outcome describe_chances(Draw& described);

  const at::Tensor& tensor_;
  Draw draw_;
  /// Once described, they lie in the order of the tensor's elements.
  at::Tensor chances_;
  std::optional<at::Generator> generator_;
};

}  // namespace lanewise::bridge
