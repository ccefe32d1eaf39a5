#include "codegen/ascend/vectors.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace lanewise::codegen::ascend {
namespace {

std::string for_lanes_of(std::string_view function, const Reg& reg) {
  return fmt::format("{}<{}>", function, reg->is_mask ? 1 : 32);
}

}  // namespace

Reg Vectors::fresh(bool is_mask) {
  auto& pool = is_mask ? masks_ : planes_;
  auto free = std::ranges::find_if(pool, [](const auto& each) { return each.expired(); });
  if (free == pool.end()) free = pool.emplace(free);
  Reg made = fixed(fmt::format("{}({})", is_mask ? "mask" : "plane", free - pool.begin()));
  made->is_mask = is_mask;
  *free = made;
  return made;
}

Reg Vectors::stored(const Reg& reg) {
  if (!reg->is_scalar) return reg;
  Reg made = fresh(reg->is_mask);
  line(fmt::format("{}({}, {}, n);", for_lanes_of("v_fill", reg), made->name, reg->name));
  return made;
}

void Vectors::line(std::string_view statement) {
  code_ += fmt::format("    {}\n", statement);
  last_.reset();
}

Reg Vectors::call(std::string_view function, std::initializer_list<Reg> arguments,
                  std::string_view extra, bool gives_mask) {
  std::vector<Reg> held;
  std::string list;
  for (const Reg& argument : arguments) list += ", " + held.emplace_back(stored(argument))->name;
  if (!extra.empty()) list += fmt::format(", {}", extra);
  Reg made = fresh(gives_mask);
  const std::size_t start = code_.size();
  line(fmt::format("{}({}{}, n);", function, made->name, list));
  last_ = made;
  last_at_ = code_.find('(', start) + 1;
  return made;
}

bool Vectors::redirect(const Reg& reg, const std::string& place) {
  if (last_.lock() != reg) return false;
  code_.replace(last_at_, reg->name.size(), place);
  reg->name = place;
  last_.reset();
  return true;
}

Reg Vectors::with_scalar(std::string_view function, std::string_view type, const Reg& a,
                         const Reg& b) {
  if (!a->is_scalar && !b->is_scalar) return call(fmt::format("{}<{}>", function, type), {a, b});
  return call(fmt::format("{}s<{}>", function, type), {b->is_scalar ? a : b},
              (b->is_scalar ? b : a)->name);
}

Reg Vectors::add(std::string_view type, const Reg& a, const Reg& b) {
  return with_scalar("v_add", type, a, b);
}

Reg Vectors::multiply(std::string_view type, const Reg& a, const Reg& b) {
  return with_scalar("v_mul", type, a, b);
}

Reg Vectors::compare(std::string_view type, std::string_view mode, const Reg& a, const Reg& b) {
  return call(fmt::format("v_compare<{}, CMPMODE::{}>", type, mode), {a, b}, "", true);
}

Reg Vectors::cast(std::string_view to, std::string_view from, std::string_view mode, const Reg& a) {
  return call(fmt::format("v_cast<{}, {}, RoundMode::CAST_{}>", to, from, mode), {a});
}

Reg Vectors::both(const Reg& a, const Reg& b) {
  return call(for_lanes_of("v_and", a), {a, b}, "", a->is_mask);
}

Reg Vectors::either(const Reg& a, const Reg& b) {
  return call(for_lanes_of("v_or", a), {a, b}, "", a->is_mask);
}

Reg Vectors::invert(const Reg& a) {
  return call(for_lanes_of("v_not", a), {a}, "", a->is_mask);
}

Reg Vectors::select(const Reg& mask, const Reg& a, const Reg& b) {
  if (!a->is_mask) return call("v_select", {mask, a, b});
  const Reg taken = both(mask, a);
  return either(taken, both(invert(mask), b));
}

// Integers are compared only for equality.
Reg Vectors::at_most(const Reg& a, const Reg& b, bool is_unsigned) {
  const Reg left = is_unsigned ? add("i32", a, constant(1U << 31)) : a;
  const Reg right = is_unsigned ? add("i32", b, constant(1U << 31)) : b;
  return compare("i32", "EQ", call("v_min<i32>", {left, right}), left);
}

Reg Vectors::extend(const Reg& a, DType dtype) {
  if (itemsize(dtype) >= 4) return a;
  const std::string spare = std::to_string(32 - 8 * itemsize(dtype));
  return call(is_signed(dtype) ? "v_shr<i32>" : "v_shr<u32>", {call("v_shl", {a}, spare)}, spare);
}

// Narrow integers are converted only by way of floats.

Reg Vectors::unpack(const Reg& packed, DType dtype) {
  if (itemsize(dtype) == 4 || is_half(dtype)) return packed;
  if (itemsize(dtype) == 1)
    return cast("i32", "half", "RINT",
                cast("half", is_signed(dtype) ? "i8" : "u8", "NONE", packed));
  const Reg lanes = cast("i32", "float", "RINT", cast("float", "i16", "NONE", packed));
  return is_signed(dtype) ? lanes : extend(lanes, dtype);
}

Reg Vectors::pack(const Reg& lanes, DType dtype) {
  if (itemsize(dtype) == 4 || is_half(dtype)) return lanes;
  if (itemsize(dtype) == 2)
    return cast("i16", "i32", "NONE", is_signed(dtype) ? lanes : extend(lanes, DType::Int16));
  const Reg halves = cast("half", "float", "RINT", cast("float", "i32", "RINT", lanes));
  return cast(is_signed(dtype) ? "i8" : "u8", "half", "RINT", halves);
}

}  // namespace lanewise::codegen::ascend
