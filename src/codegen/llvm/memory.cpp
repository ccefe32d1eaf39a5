#include "codegen/llvm/memory.hpp"

namespace lanewise::codegen::llvm {

Name Cursor::stride() const {
  switch (access_) {
    case Access::Contiguous: return std::to_string(itemsize(dtype_));
    case Access::Reversed: return std::to_string(-itemsize(dtype_));
    case Access::Broadcast: return "0";
    default: return stride_;
  }
}

Cursor Cursor::advanced(const Name& elements) const {
  if (access_ == Access::Broadcast || elements == "0") return *this;
  const Name bytes = writer_->value("mul i64 {}, {}", elements, stride());
  return {*writer_, dtype_, access_,
          writer_->value("getelementptr i8, ptr {}, i64 {}", address_, bytes), stride_};
}

Name Cursor::load(int part) const {
  Name value = load_stored(part);
  if (dtype_ != DType::Bool) return value;
  return writer_->value("icmp ne {} {}, zeroinitializer", writer_->type(stored()), value);
}

void Cursor::store(int part, const Name& value, bool streaming) const {
  const std::string type = writer_->type(stored());
  Name bits = value;
  if (dtype_ == DType::Bool) {
    bits = writer_->value("zext {} {} to {}", writer_->type(dtype_), value, type);
  }
  if (access_ == Access::Strided) {
    const std::string element = Writer::element_type(stored());
    int lane = 0;
    for (const Name& place : lane_pointers(part)) {
      const Name one =
          is_complex(dtype_)
              ? writer_->shuffle(type, bits, "undef", 2, [&](int i) { return 2 * lane + i; })
              : writer_->value("extractelement {} {}, i32 {}", type, bits, lane);
      writer_->effect("store {} {}, ptr {}, align 1", element, one, place);
      ++lane;
    }
    return;
  }
  if (access_ == Access::Reversed) bits = reverse(bits);
  const Name place = vector_pointer(part);
  if (streaming) {
    writer_->declare("!0 = !{i32 1}");
    writer_->effect("store {} {}, ptr {}, align {}, !nontemporal !0", type, bits, place,
                    streaming_alignment(dtype_, writer_->lanes()));
  } else {
    writer_->effect("store {} {}, ptr {}, align 1", type, bits, place);
  }
}

void Cursor::prefetch(const Name& bytes, int elements) const {
  if (access_ != Access::Contiguous && access_ != Access::Reversed) return;
  const int sign = access_ == Access::Reversed ? -1 : 1;
  const Name first = writer_->value("getelementptr i8, ptr {}, i64 {}", address_,
                                    sign > 0 ? bytes : writer_->value("sub i64 0, {}", bytes));
  writer_->declare("declare void @llvm.prefetch.p0(ptr, i32, i32, i32)");
  for (int byte = 0; byte < elements * itemsize(dtype_); byte += kCacheLine) {
    writer_->effect("call void @llvm.prefetch.p0(ptr {}, i32 0, i32 3, i32 1)",
                    writer_->value("getelementptr i8, ptr {}, i64 {}", first, sign * byte));
  }
}

void Cursor::copy_element(const Cursor& to) const {
  const std::string type = Writer::element_type(stored());
  const Name one = writer_->value("load {}, ptr {}, align 1", type, address_);
  writer_->effect("store {} {}, ptr {}, align 1", type, one, to.address_);
}

// From release 22, a masked load or store has its alignment as an attribute. LLVM's parser rewrites
// the older form that is used here.
void Cursor::store_masked(const Name& mask, const Cursor& to) const {
  const std::string type = writer_->type(stored());
  const std::string lanes = writer_->type(DType::Bool);
  const std::string callee =
      fmt::format("void @llvm.masked.store.{}.p0", writer_->suffix(stored()));
  writer_->declare(fmt::format("declare {}({}, ptr, i32, {})", callee, type, lanes));
  const Name value = load_stored(0);
  writer_->effect("call {}({} {}, ptr {}, i32 1, {} {})", callee, type, value, to.vector_pointer(0),
                  lanes, mask);
}

void Cursor::load_masked(const Name& mask, const Cursor& to, const Cursor& filler) const {
  const Name others = filler.load_repeated();
  const std::string type = writer_->type(stored());
  const std::string lanes = writer_->type(DType::Bool);
  const std::string callee =
      fmt::format("{} @llvm.masked.load.{}.p0", type, writer_->suffix(stored()));
  writer_->declare(fmt::format("declare {}(ptr, i32, {}, {})", callee, lanes, type));
  const Name value = writer_->value("call {}(ptr {}, i32 1, {} {}, {} {})", callee,
                                    vector_pointer(0), lanes, mask, type, others);
  writer_->effect("store {} {}, ptr {}, align 1", type, value, to.vector_pointer(0));
}

void Cursor::fill(const Cursor& filler) const {
  const std::string type = writer_->type(stored());
  const Name value = filler.load_repeated();
  writer_->effect("store {} {}, ptr {}, align 1", type, value, vector_pointer(0));
}

Name Cursor::load_repeated() const {
  const std::string element = Writer::element_type(stored());
  return writer_->splat(stored(), writer_->value("load {}, ptr {}, align 1", element, address_));
}

Name Cursor::vector_pointer(int part) const {
  const int lanes = writer_->lanes();
  const int lowest = access_ == Access::Reversed ? 1 - (part + 1) * lanes : part * lanes;
  return writer_->value("getelementptr i8, ptr {}, i64 {}", address_, lowest * itemsize(dtype_));
}

/// Lanes go in threes from a moving base. x86 reaches base, base + stride and base + 2 * stride
/// with no arithmetic, and no table of offsets has to be kept in registers.
std::vector<Name> Cursor::lane_pointers(int part) const {
  Cursor base = advanced(std::to_string(part * writer_->lanes()));
  std::vector<Name> places;
  for (int lane = 0; lane < writer_->lanes(); ++lane) {
    if (lane > 0 && lane % 3 == 0) base = base.advanced("3");
    places.push_back(base.advanced(std::to_string(lane % 3)).address_);
  }
  return places;
}

Name Cursor::load_stored(int part) const {
  const std::string type = writer_->type(stored());
  const std::string element = Writer::element_type(stored());
  const auto load_one = [&](const Name& place) {
    return writer_->value("load {}, ptr {}, align 1", element, place);
  };
  if (access_ == Access::Broadcast) return load_repeated();
  if (access_ == Access::Strided) {
    Name vector = "undef";
    int lane = 0;
    for (const Name& place : lane_pointers(part)) {
      const Name one = load_one(place);
      const int count = 2 * writer_->lanes();
      vector = is_complex(dtype_)
                   ? writer_->shuffle(type, vector, writer_->splat(dtype_, one), count,
                                      [&](int i) { return i / 2 == lane ? count + i : i; })
                   : writer_->value("insertelement {} {}, {} {}, i32 {}", type, vector, element,
                                    one, lane);
      ++lane;
    }
    return vector;
  }
  Name value = writer_->value("load {}, ptr {}, align 1", type, vector_pointer(part));
  return access_ == Access::Reversed ? reverse(value) : value;
}

Name Cursor::reverse(const Name& value) const {
  const int parts = is_complex(dtype_) ? 2 : 1;
  const int count = parts * writer_->lanes();
  return writer_->shuffle(writer_->type(stored()), value, "undef", count,
                          [&](int i) { return (count - 1 - i) ^ (parts - 1); });
}

}  // namespace lanewise::codegen::llvm
