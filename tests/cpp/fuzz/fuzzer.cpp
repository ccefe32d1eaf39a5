// For libFuzzer. Run with `make fuzz`.

#include <fstream>

#include "ops/op.hpp"
#include "readers.hpp"

/// Writes the seeds to the corpus and the words of the op table beside it. The corpus is the last
/// argument.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  using namespace lanewise;
  const std::string corpus = (*arguments)[*count - 1];
  for (const std::string& seed : fuzz::seeds())
    std::ofstream(corpus + "/" + hex(digest(seed))) << seed;
  std::ofstream words(corpus + ".words");
  for (const ops::Family& family : ops::op_table()) {
    for (const ops::Op& op : family.ops) words << "\"op " << op.name << " \"\n";
  }
  for (std::size_t i = 0; i < kDTypeCount; ++i)
    words << '"' << name(static_cast<DType>(i)) << "\"\n";
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  lanewise::fuzz::read({data, size});
  return 0;
}
