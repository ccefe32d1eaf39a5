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

}  // namespace

Name emit_load(Writer& writer, const ir::Program& program, const ir::Node& node, const Name& index,
               std::int64_t spare) {
  Writer& w = writer;
  const DType index_dtype = program.nodes[node.args[1]].dtype;
  const Name table = w.value("load ptr, ptr {}", w.value("getelementptr ptr, ptr %data, i64 {}",
                                                         program.nodes[node.args[0]].bits));
  const Name first = w.value("getelementptr i8, ptr {}, i64 {}", table, node.bits);
  const Name places = w.value("getelementptr i8, ptr %workspace, i64 {}", spare);
  w.effect("store {} {}, ptr {}, align 1", w.type(index_dtype), index, places);
  const ir::Node& step = program.nodes[node.args[2]];
  const Name stride = scalar_of(w, step);
  const auto load_with = [&](const Name& bytes) {
    return load_lanes(w, node.dtype, index_dtype, places, first, bytes);
  };
  if (step.primitive == ir::Primitive::Const) return load_with(stride);

  // A dense table needs no multiplication.
  const std::string dense = w.new_label();
  const std::string strided = w.new_label();
  const std::string after = w.new_label();
  w.effect("br i1 {}, label %{}, label %{}",
           w.value("icmp eq i64 {}, {}", stride, itemsize(node.dtype)), dense, strided);
  w.block(dense);
  const Name from_dense = load_with(std::to_string(itemsize(node.dtype)));
  w.effect("br label %{}", after);
  w.block(strided);
  const Name from_strided = load_with(stride);
  w.effect("br label %{}", after);
  w.block(after);
  return w.value("phi {} [{}, %{}], [{}, %{}]", w.type(node.dtype), from_dense, dense, from_strided,
                 strided);
}

}  // namespace lanewise::codegen::llvm
