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
  return shifted(writer_->value("mul i64 {}, {}", elements, stride()));
}

Cursor Cursor::shifted(const Name& bytes) const {
  return {*writer_, dtype_, access_,
          writer_->value("getelementptr i8, ptr {}, i64 {}", address_, bytes), stride_};
}

Name Cursor::load(int part) const {
  return from_stored(load_stored(part));
}

std::vector<Name> Cursor::load_parts(int parts) const {
  std::vector<Name> vectors;
  if (access_ != Access::Strided) {
    for (int part = 0; part < parts; ++part) vectors.push_back(load(part));
    return vectors;
  }
  const std::string whole = writer_->new_label();
  const std::string single = writer_->new_label();
  const std::string joined = writer_->new_label();
  writer_->effect("br i1 {}, label %{}, label %{}",
                  writer_->value("icmp eq i64 {}, {}", stride_, 2 * itemsize(dtype_)), whole,
                  single);
  const auto emit_branch = [&](const std::string& label, auto load_part) {
    writer_->block(label);
    std::vector<Name> loaded;
    loaded.reserve(static_cast<std::size_t>(parts));
    for (int part = 0; part < parts; ++part) loaded.push_back((this->*load_part)(part));
    writer_->effect("br label %{}", joined);
    return loaded;
  };
  const std::vector<Name> by_vectors = emit_branch(whole, &Cursor::load_every_other);
  const std::vector<Name> by_elements = emit_branch(single, &Cursor::load_stored);
  writer_->block(joined);
  for (std::size_t i = 0; i < by_vectors.size(); ++i) {
    vectors.push_back(writer_->value("phi {} [{}, %{}], [{}, %{}]", writer_->type(stored()),
                                     by_vectors[i], whole, by_elements[i], single));
  }
  for (Name& vector : vectors) vector = from_stored(vector);
  return vectors;
}

Name Cursor::from_stored(const Name& value) const {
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

void Cursor::prefetch(int parts) const {
  if (access_ == Access::Broadcast) return;
  const int lanes = writer_->lanes();
  const int apart = access_ == Access::Strided ? lanes : kCacheLine / itemsize(dtype_);
  writer_->declare("declare void @llvm.prefetch.p0(ptr, i32, i32, i32)");
  for (int element = 0; element < parts * lanes; element += apart) {
    writer_->effect("call void @llvm.prefetch.p0(ptr {}, i32 0, i32 3, i32 1)",
                    advanced(std::to_string(element)).address_);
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

/// The first load starts with the first element and the second ends with the last, so that only the
/// gaps between elements are read besides.
Name Cursor::load_every_other(int part) const {
  const int lanes = writer_->lanes();
  const int width = is_complex(dtype_) ? 2 : 1;
  const std::string type = writer_->type(stored());
  const auto load_from = [&](int item) {
    const Cursor start = shifted(std::to_string((2 * part * lanes + item) * itemsize(dtype_)));
    return writer_->value("load {}, ptr {}, align 1", type, start.address_);
  };
  const Name low = load_from(0);
  const Name high = load_from(lanes - 1);
  return writer_->shuffle(type, low, high, width * lanes, [&](int i) {
    const int item = 2 * (i / width);
    return (item < lanes ? item : item + 1) * width + i % width;
  });
}

Name Cursor::reverse(const Name& value) const {
  const int parts = is_complex(dtype_) ? 2 : 1;
  const int count = parts * writer_->lanes();
  return writer_->shuffle(writer_->type(stored()), value, "undef", count,
                          [&](int i) { return (count - 1 - i) ^ (parts - 1); });
}

}  // namespace lanewise::codegen::llvm
