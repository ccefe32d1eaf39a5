#include "codegen/llvm/lookups.hpp"

#include "base/dtype.hpp"

namespace lanewise::codegen::llvm {
namespace {

Name scalar_of(Writer& w, const ir::Node& node) {
  if (node.primitive == ir::Primitive::Const) return std::to_string(node.bits);
  return w.value("load i64, ptr {}",
                 w.value("getelementptr i64, ptr %uniforms, i64 {}", node.bits));
}

/// Loads the lanes one at a time. That is as fast as a gather instruction on most processors, and
/// none has one for elements of under four bytes. `places` has the indices.
Name load_lanes(Writer& w, DType dtype, DType index_dtype, const Name& places, const Name& first,
                const Name& stride) {
  const std::string element = Writer::element_type(dtype);
  const std::string index_type = Writer::element_type(index_dtype);
  Name loaded = "undef";
  for (int lane = 0; lane < w.lanes(); ++lane) {
    // Volatile, or LLVM would take each index out of the vector register, which costs more.
    Name index = w.value("load volatile {}, ptr {}", index_type,
                         w.value("getelementptr {}, ptr {}, i64 {}", index_type, places, lane));
    if (index_dtype != DType::UInt64) index = w.value("zext {} {} to i64", index_type, index);
    const Name place = w.value("getelementptr i8, ptr {}, i64 {}", first,
                               w.value("mul i64 {}, {}", index, stride));
    loaded = w.value("insertelement {} {}, {} {}, i32 {}", w.type(dtype), loaded, element,
                     w.value("load {}, ptr {}, align 1", element, place), lane);
  }
  return loaded;
}

/// A branch, and the vector that the side taken gives.
Name either(Writer& w, DType dtype, const Name& condition, FunctionRef<Name()> if_true,
            FunctionRef<Name()> if_false) {
  const std::string yes = w.new_label();
  const std::string no = w.new_label();
  const std::string after = w.new_label();
  w.effect("br i1 {}, label %{}, label %{}", condition, yes, no);
  const auto side = [&](const std::string& label, FunctionRef<Name()> emit) {
    w.block(label);
    const Name value = emit();
    w.effect("br label %{}", after);
    return fmt::format("[{}, %{}]", value, w.label());
  };
  const std::string first = side(yes, if_true);
  const std::string second = side(no, if_false);
  w.block(after);
  return w.value("phi {} {}, {}", w.type(dtype), first, second);
}

constexpr int kShuffleLanes = 32;

/// For a byte that is looked up by a byte, where x86's byte shuffle is at hand: the Uniform that
/// the index was clamped to, which is the place of an element of the table.
const ir::Node* last_place_of_bytes(const Writer& w, const ir::Program& program,
                                    const ir::Node& load) {
  const ir::Node* index = &program.nodes[load.args[1]];
  if (!w.isa().triple.starts_with("x86_64") || w.lanes() < kShuffleLanes ||
      itemsize(load.dtype) != 1 || itemsize(index->dtype) != 1)
    return nullptr;
  if (index->primitive == ir::Primitive::Flag) index = &program.nodes[index->args[1]];
  if (index->primitive != ir::Primitive::Select) return nullptr;
  const ir::Node& last = program.nodes[index->args[1]];
  const ir::Node clamp{ir::Primitive::Lt, DType::Bool, {index->args[1], index->args[2]}};
  return last.primitive == ir::Primitive::Uniform && program.nodes[index->args[0]] == clamp
             ? &last
             : nullptr;
}

/// Looks 32 lanes up in a dense table of 256 bytes. The low four bits of an index choose within
/// each 16 bytes of the table, and its high bits among those. Only an intrinsic names that shuffle.
Name shuffle_bytes(Writer& w, const Name& index, const Name& first) {
  constexpr std::string_view kType = "<32 x i8>";
  w.declare("declare <32 x i8> @llvm.x86.avx2.pshuf.b(<32 x i8>, <32 x i8>)");
  const auto with = [&](std::string_view opcode, const Name& bytes, int constant) {
    const Name one = w.value("insertelement {} undef, i8 {}, i32 0", kType, constant);
    return w.value("{} {} {}, {}", opcode, kType, bytes,
                   w.shuffle(kType, one, "undef", kShuffleLanes, [](int) { return 0; }));
  };
  // A lane whose index has its top bit set gets 0.
  const auto look_in = [&](int offset, const Name& places) {
    const Name part = w.value("load <16 x i8>, ptr {}, align 1",
                              w.value("getelementptr i8, ptr {}, i64 {}", first, offset));
    const Name twice =
        w.shuffle("<16 x i8>", part, "undef", kShuffleLanes, [](int i) { return i % 16; });
    return w.value("call {0} @llvm.x86.avx2.pshuf.b({0} {1}, {0} {2})", kType, twice, places);
  };
  const Name upper = with("xor", index, -128);
  std::vector<Name> found;
  for (int offset = 0; offset < 128; offset += 16) {
    const Name low = look_in(offset, index);
    found.push_back(w.value("or {} {}, {}", kType, low, look_in(128 + offset, upper)));
  }
  for (int bit = 4; found.size() > 1; ++bit) {
    const Name is_set = with("icmp slt", with("shl", index, 7 - bit), 0);
    for (std::size_t i = 0; i < found.size() / 2; ++i) {
      found[i] = w.value("select <32 x i1> {0}, {1} {2}, {1} {3}", is_set, kType, found[2 * i + 1],
                         found[2 * i]);
    }
    found.resize(found.size() / 2);
  }
  return found.front();
}

Name shuffle_all_bytes(Writer& w, const Name& index, const Name& first) {
  if (w.lanes() == kShuffleLanes) return shuffle_bytes(w, index, first);
  const auto half = [&](int start) {
    return shuffle_bytes(w,
                         w.shuffle(w.type(DType::UInt8), index, "undef", kShuffleLanes,
                                   [&](int i) { return start + i; }),
                         first);
  };
  const Name low = half(0);
  return w.shuffle("<32 x i8>", low, half(kShuffleLanes), w.lanes(), [](int i) { return i; });
}

}  // namespace

Name emit_load(Writer& writer, const ir::Program& program, const ir::Node& node, const Name& index,
               std::int64_t spare) {
  Writer& w = writer;
  const DType index_dtype = program.nodes[node.args[1]].dtype;
  const Name table = w.value("load ptr, ptr {}", w.value("getelementptr ptr, ptr %data, i64 {}",
                                                         program.nodes[node.args[0]].bits));
  const Name first = w.value("getelementptr i8, ptr {}, i64 {}", table, node.bits);
  const Name places = w.value("getelementptr i8, ptr %workspace, i64 {}", spare);
  const ir::Node& step = program.nodes[node.args[2]];
  const Name stride = scalar_of(w, step);
  const auto load_with = [&](const Name& bytes) {
    w.effect("store {} {}, ptr {}, align 1", w.type(index_dtype), index, places);
    return load_lanes(w, node.dtype, index_dtype, places, first, bytes);
  };
  if (step.primitive == ir::Primitive::Const) return load_with(stride);

  const Name is_dense = w.value("icmp eq i64 {}, {}", stride, itemsize(node.dtype));
  const auto by_lanes = [&] {
    // A dense table needs no multiplication.
    return either(
        w, node.dtype, is_dense, [&] { return load_with(std::to_string(itemsize(node.dtype))); },
        [&] { return load_with(stride); });
  };
  const ir::Node* last = last_place_of_bytes(w, program, node);
  if (last == nullptr) return by_lanes();
  const Name is_full =
      w.value("icmp eq i8 {}, -1", w.value("trunc i64 {} to i8", scalar_of(w, *last)));
  return either(
      w, node.dtype, w.value("and i1 {}, {}", is_dense, is_full),
      [&] { return shuffle_all_bytes(w, index, first); }, by_lanes);
}

}  // namespace lanewise::codegen::llvm
