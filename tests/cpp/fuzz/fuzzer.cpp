// For libFuzzer. Run with `make fuzz`.

#include <fstream>

#include "ops/op.hpp"
#include "readers.hpp"

/// Writes the seeds to the corpus, which is the last argument, and a dictionary beside it.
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
  // The rest of the words that `ops::read_formula` and `store::Recipe` know.
  for (std::string_view rest =
           "alias cast cast_like const detach grad index link lookup rand randn reduce seam update "
           "strides copy_strides rows kept dropped whole reduced array 0-d new weak huge typed "
           "from_end strict gather last sum mean prod amax amin argmax argmin any all var std "
           "logsumexp softmax log_softmax count_nonzero norm norm_max nansum nanvar nanargmax "
           "NumPy PyTorch avx2 sm_90 dav-2201 dav-3510";
       !rest.empty();) {
    words << '"' << take_until(rest, ' ') << "\"\n";
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  lanewise::fuzz::read({data, size});
  return 0;
}
