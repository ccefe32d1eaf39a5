#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "base/error.hpp"
#include "ops/spelling.hpp"
#include "runtime/cpu/module.hpp"
#include "store/bundle.hpp"
#include "store/bytes.hpp"
#include "store/recipe.hpp"
#include "store/record.hpp"
#include "store/record_lines.hpp"

namespace lanewise::fuzz {

// Each of the project's readers, behind one function of bytes. A reader may refuse them, and do
// nothing else. Checksums are put right first, or little would get past them.

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes) { store::File(path(), O_WRONLY).write(bytes); }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  std::string path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

 private:
  int descriptor_ = memfd_create("fuzz", 0);
};

/// Lines: the target, the framework, the default float, the access, the stages, the formula, and
/// then each operand. The stages "2 1 03" stand for stage 2, with {1} and {0, 3} hoisted.
inline void read_recipe(std::string_view bytes) {
  std::array<std::string_view, 6> fields;
  for (std::string_view& field : fields) field = take_until(bytes, '\n');
  std::vector<std::string> operands;
  while (!bytes.empty()) operands.emplace_back(take_until(bytes, '\n'));
  auto [target, framework, default_float, access, stages, formula] = fields;
  const auto number = [](char digit) { return static_cast<std::uint8_t>(digit - '0'); };
  const std::string_view stage = take_until(stages, ' ');
  std::vector<std::vector<std::uint32_t>> hoisted;
  while (!stages.empty()) {
    std::vector<std::uint32_t>& listed = hoisted.emplace_back();
    for (const char digit : take_until(stages, ' ')) listed.push_back(number(digit));
  }
  const std::string spelled = ops::spell(*ops::read_formula(formula, "first"));
  ensure(ops::spell(*ops::read_formula(spelled, "second")) == spelled, "a spelling does not last");
  store::Recipe(formula, framework, default_float, operands, hoisted,
                stage.empty() ? 0 : number(stage.front()))
      .keys(access, target);
}

inline void read_entry(std::string entry) {
  if (entry.size() >= sizeof(Digest)) {
    const Digest checksum = digest(std::string_view(entry).substr(sizeof(Digest)));
    entry.replace(0, sizeof checksum, store::bytes_of(checksum));
  }
  const auto key = store::from_bytes<std::array<Digest, 2>>(entry)[1];
  const store::Code code = store::unpack_entry(key, entry);
  try {
    runtime::cpu::Module(code.object).function<void()>(codegen::llvm::kKernelSymbol);
  } catch (const InternalError& error) {
    // To the loader, an object that is not from the compiler is a fault of Lanewise's own.
    throw Error(ErrorKind::Value, error.what());
  }
}

inline std::vector<store::BundleRow> rows_of(std::string_view bundle) {
  const std::uint64_t count = store::from_bytes<store::BundleHead>(bundle).kernels;
  std::vector<store::BundleRow> rows;
  for (std::size_t place = sizeof(store::BundleHead);
       rows.size() < count && place + sizeof(store::BundleRow) <= bundle.size();
       place += sizeof(store::BundleRow)) {
    rows.push_back(store::from_bytes<store::BundleRow>(bundle.substr(place)));
  }
  return rows;
}

inline void read_bundle(std::string bytes) {
  std::vector<store::BundleRow> rows = rows_of(bytes);
  rows.resize(std::min<std::size_t>(rows.size(), 16));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].checksum = store::checksum_of(rows[i]);
    bytes.replace(sizeof(store::BundleHead) + i * sizeof rows[i], sizeof rows[i],
                  store::bytes_of(rows[i]));
  }
  if (auto head = store::from_bytes<store::BundleHead>(bytes); bytes.size() >= sizeof head) {
    head.generator = store::generator();
    head.checksum = store::checksum_of(head);
    bytes.replace(0, sizeof head, store::bytes_of(head));
  }
  const MemoryFile file(bytes);
  const store::Bundle bundle(file.path());
  for (const store::BundleRow& row : rows) bundle.find(row.key);
  bundle.usable_for(codegen::llvm::host_isa());
  bundle.record();
}

inline void add_to_record(std::string_view bytes) {
  const std::string line = fmt::format("{}, \"added\": 1}}", store::kLineStart);
  const MemoryFile file(bytes);
  store::Record(file.path()).add(line);
  const store::File written(file.path(), O_RDONLY);
  ensure(written.read(0, written.size()).find(line) != std::string::npos, "a line was lost");
}

/// The first byte chooses the reader. Returns whether that took the rest.
inline bool read(std::string_view input) {
  if (input.empty()) return false;
  const std::string rest(input.substr(1));
  try {
    switch (input.front()) {
      case 'r': read_recipe(rest); break;
      case 'e': read_entry(rest); break;
      case 'b': read_bundle(rest); break;
      default: add_to_record(rest);
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// Inputs that are taken.
inline std::vector<std::string> seeds() {
  const store::File file(LANEWISE_TEST_DATA "/bundle-1.lwb", O_RDONLY);
  const std::string bundle = file.read(0, file.size());
  std::vector<std::string> inputs{
      // NOLINTBEGIN(*-missing-comma)
      "rsse2\nNumPy\nfloat64\nb-c\n\ninputs 2; const float64 weak 3fe0000000000000; op mul 0 2; "
      "op add 3 1 _; cast float16 4; return 5\nfloat32 array\nint64 weak\nnew",
      "rsm_90\nPyTorch\nfloat32\ncscs\n\ninputs 2; link float 0 _; link float 1 2; cast_like 0 3; "
      "alias 4; op tanh 5; index -1; op mul 6 7; update 8 6; detach 1; grad 9 5 10; "
      "copy_strides 0; return 9 11\nbfloat16 array\nfloat32 0-d\nnew\nfloat64 array",
      "rneon\nNumPy\nfloat64\nrc\n\ninputs 1; const complex64 typed 3f800000 0; op pow 0 1; "
      "index _; op where 3 2 0; strides; return 4\ncomplex128 array\nnew",
      "ravx2\nNumPy\nfloat64\n-cbc\n\ninputs 3; lookup from_end 0 1 2; lookup last 0 2 1; "
      "op add 3 4 _; return 5\nfloat32 array\nint64 array\nuint8 array\nnew",
      "rdav-2201\nPyTorch\nfloat32\nc-c\n\ninputs 2; index _; rand float32 0 1 2; "
      "seam float32 array 3; op mul 0 4; return 5\nfloat32 array\nint64 weak\nnew",
      "rsm_80\nNumPy\nfloat64\nbc\n\ninputs 1; index _; randn float16 1 0 1; seam float16 0-d 2; "
      "return 3\nint64 0-d\nnew",
      "ravx512\nNumPy\nfloat64\nc---c\n1 1 0\ninputs 2; op ndtr 0; op ndtr 1; op mul 2 3; "
      "return 4\nfloat64 array\nfloat64 array\nnew",
      "ravx2\nNumPy\nfloat64\nc-cc\n\ninputs 2; reduce mean 0 _; op sub 0 2 _; reduce var 3 1; "
      "rows 2 kept whole reduced; return 3 4\nfloat32 array\nfloat64 weak\nnew\nnew",
      "rsm_90\nPyTorch\nfloat32\nccc\n\ninputs 1; reduce softmax 0 _; reduce argmax 1 _; "
      "reduce sum 0 _; strides; rows 3 dropped reduced reduced; return 2 3\nfloat16 "
      "array\nnew\nnew",
      // NOLINTEND(*-missing-comma)
      "b" + bundle,
      "l" + store::Bundle(LANEWISE_TEST_DATA "/bundle-1.lwb").record(),
  };
  for (const store::BundleRow& row : rows_of(bundle)) {
    const std::string entry = "e" + bundle.substr(row.offset, row.bytes);
    if (read(entry)) inputs.push_back(entry);  // Not those for another architecture.
  }
  return inputs;
}

}  // namespace lanewise::fuzz
