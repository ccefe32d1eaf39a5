#pragma once

#include <bit>
#include <memory>
#include <string>
#include <vector>

#include "base/dtype.hpp"

namespace lanewise::codegen::ascend {

/// One value for each lane of a tile: a plane of 32 or 16 bits, or a mask. Its place in the Unified
/// Buffer is free again once nothing holds it.
struct Storage {
  /// An expression: its place, or the 32 bits that it repeats if it is a scalar.
  std::string name;
  bool is_mask = false;
  bool is_scalar = false;
};
using Reg = std::shared_ptr<Storage>;

/// Writes vector calls. An integer of 32 bits or fewer is extended to 32, as its dtype is signed.
class Vectors {
 public:
  static Reg fixed(std::string place) {
    return std::make_shared<Storage>(Storage{std::move(place)});
  }
  static Reg scalar(std::string bits, bool is_mask = false) {
    return std::make_shared<Storage>(Storage{std::move(bits), is_mask, true});
  }
  static Reg constant(std::uint32_t bits) { return scalar(std::to_string(bits) + 'u'); }
  static Reg float_constant(float value) { return constant(std::bit_cast<std::uint32_t>(value)); }

  Reg fresh(bool is_mask = false);
  /// `reg`, unless it is a scalar.
  Reg stored(const Reg& reg);
  void line(std::string_view statement);
  /// `function(result, arguments..., extra, n)`.
  Reg call(std::string_view function, std::initializer_list<Reg> arguments,
           std::string_view extra = "", bool gives_mask = false);
  /// Makes the last call write to `place`, if it made `reg`. Returns whether it did.
  bool redirect(const Reg& reg, const std::string& place);

  // `type` is "float" or "i32".
  Reg add(std::string_view type, const Reg& a, const Reg& b);
  Reg multiply(std::string_view type, const Reg& a, const Reg& b);
  Reg compare(std::string_view type, std::string_view mode, const Reg& a, const Reg& b);
  Reg cast(std::string_view to, std::string_view from, std::string_view mode, const Reg& a);

  // On planes or on masks.
  Reg both(const Reg& a, const Reg& b);
  Reg either(const Reg& a, const Reg& b);
  Reg invert(const Reg& a);
  Reg differ(const Reg& a, const Reg& b) { return both(either(a, b), invert(both(a, b))); }
  Reg select(const Reg& mask, const Reg& a, const Reg& b);

  Reg nonzero(const Reg& a) { return invert(compare("i32", "EQ", a, constant(0))); }
  Reg at_most(const Reg& a, const Reg& b, bool is_unsigned);
  /// Extends the low bits that `dtype` has.
  Reg extend(const Reg& a, DType dtype);
  /// From and to elements as memory holds them, for a dtype of 32 bits or fewer. A bool is a byte.
  Reg unpack(const Reg& packed, DType dtype);
  Reg pack(const Reg& lanes, DType dtype);

  const std::string& code() const { return code_; }
  std::int64_t planes() const { return std::ssize(planes_); }
  std::int64_t masks() const { return std::ssize(masks_); }

 private:
  Reg with_scalar(std::string_view function, std::string_view type, const Reg& a, const Reg& b);

  std::string code_;
  std::vector<std::weak_ptr<Storage>> planes_;
  std::vector<std::weak_ptr<Storage>> masks_;
  /// The result of the call that ends the code, and where its name stands.
  std::weak_ptr<Storage> last_;
  std::size_t last_at_ = 0;
};

}  // namespace lanewise::codegen::ascend
