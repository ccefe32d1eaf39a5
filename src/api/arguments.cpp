#include "api/arguments.hpp"

#include "api/deferral.hpp"
#include "base/error.hpp"
#include "program/preparation.hpp"

namespace lanewise::detail {

Operand ArgumentReader::read(const Argument& argument) {
  const Operand operand = peek(argument);
  if (operand.is_array()) Deferral::expose(argument.view_);
  return operand;
}

Operand ArgumentReader::peek(const Argument& argument) {
  switch (argument.kind_) {
    case Argument::Kind::Absent: return Operand::absent();
    case Argument::Kind::Scalar: {
      const auto [recorder, index] = argument.stand_in_;
      return recorder == 0 ? Operand::scalar(argument.scalar_)
                           : program::Preparation::of(recorder).number(index);
    }
    case Argument::Kind::Container:
      if (argument.rank_ > kMaxContainerRank) {
        refuse(ErrorKind::Value,
               "has {} dimensions, past a container's limit of {}; pass view_of(it)",
               argument.rank_, kMaxContainerRank);
      }
      return Operand::array(argument.data_, argument.dtype_,
                            {argument.shape_.data(), argument.rank_}, argument.strides_.data(),
                            itemsize(argument.dtype_), argument.writable_);
    default: {
      const View& view = *argument.view_;
      Operand array = Operand::array(view.data_, view.dtype(), view.shape(), view.strides().data(),
                                     itemsize(view.dtype()), view.writable(),
                                     {view.target_, view.device_index_});
      if (view.stand_in_.recorder != 0) program::Preparation::of(view.stand_in_.recorder);
      array.stand_in = view.stand_in_.index;
      return array;
    }
  }
}

std::shared_ptr<void> ArgumentReader::owner_of(const Argument& argument) {
  return argument.kind_ == Argument::Kind::View ? argument.view_->owner_ : nullptr;
}

void ArgumentReader::check_lasts(const Argument& argument) {
  if (!argument.is_temporary_) return;
  refuse(
      ErrorKind::Value,
      "a temporary container would be gone before the work runs; pass a variable that outlives it");
}

View ArgumentReader::view_of(const Operand& array, std::uint64_t recorder) {
  std::vector<std::int64_t> strides(array.strides, array.strides + array.rank);
  for (std::int64_t& stride : strides) stride /= itemsize(array.dtype);
  View view(array.data, array.dtype, {array.shape().begin(), array.shape().end()},
            std::move(strides), array.writable);
  view.target_ = array.place.target;
  view.device_index_ = array.place.index;
  view.stand_in_ = {recorder, array.stand_in};
  return view;
}

}  // namespace lanewise::detail
