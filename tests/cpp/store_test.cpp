#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "codegen/llvm/compiler.hpp"
#include "fuzz/readers.hpp"
#include "ir/canonical.hpp"
#include "ops/lower.hpp"
#include "runtime/cpu/relocation.hpp"
#include "store/ascend_entry.hpp"
#include "store/bytes.hpp"
#include "store/cpu_entry.hpp"
#include "store/cuda_entry.hpp"
#include "store/disk_cache.hpp"

namespace lanewise {
namespace {

using codegen::llvm::Access;
using testing::HasSubstr;
using testing::ThrowsMessage;

Digest digest_of(std::string_view spelling) {
  const std::array<std::int64_t, 1> one{1};
  const std::array operands{Operand::array(nullptr, DType::Float32, one, one.data(), 1, false),
                            Operand::scalar(Scalar::of(2.0)), Operand::scalar(Scalar::of(3.0)),
                            Operand::absent()};
  const auto formula = ops::read_formula(spelling, "f");
  return ir::digest(ops::lower(*formula, operands, {Framework::NumPy, DType::Float64}).kernel);
}

TEST(Digest, DoesNotDependOnTheOrderInWhichAFormulaWasTraced) {
  const Digest first =
      digest_of("inputs 3; op mul 0 1; op sin 0; op div 4 2; op sub 3 5 _; return 6");
  EXPECT_EQ(first, digest_of("inputs 3; op sin 0; op div 3 2; op mul 0 1; op sub 5 4 _; return 6"));
  EXPECT_NE(first, digest_of("inputs 3; op mul 0 1; op sin 0; op div 4 2; op sub 5 3 _; return 6"));
  EXPECT_NE(first, digest_of("inputs 3; op mul 0 1; op sin 0; op div 4 1; op sub 3 5 _; return 6"));
}

TEST(Digest, CoversTheRoutines) {
  const ir::Node call{ir::Primitive::Call, DType::Float32, {}, 0};
  ir::Program program{{{}, call}, {1}, {{{{}}, {0}, {}}}};
  const Digest before = ir::digest(program);
  program.routines[0].nodes[0].bits = 1;
  EXPECT_NE(ir::digest(program), before);
}

TEST(Digest, CoversEachPartOfANodeAndOfTheResults) {
  using enum ir::Primitive;
  ir::Program program{{{Input, DType::Int32, {}, 0}, {Neg, DType::Int32, {0}, 0}}, {1, 0, 0}, {}};
  std::set<Digest> digests{ir::digest(program)};
  const auto is_new = [&](auto /*changed*/) { return digests.insert(ir::digest(program)).second; };
  EXPECT_TRUE(is_new(program.nodes[1].primitive = Abs));
  EXPECT_TRUE(is_new(program.nodes[0].dtype = program.nodes[1].dtype = DType::Int64));
  EXPECT_TRUE(is_new(program.nodes[0].bits = 1));
  EXPECT_TRUE(is_new(program.results[2] = 1));
}

TEST(Digest, CoversWhichEarlierNodeAnArgumentIs) {
  EXPECT_NE(digest_of("inputs 3; op sin 0; op mul 3 0; return 4"),
            digest_of("inputs 3; op sin 0; op mul 3 3; return 4"));
}

TEST(Key, CoversTheKernelTheAccessAndTheTarget) {
  const std::array dense{Access::Contiguous, Access::Contiguous};
  const std::array broadcast{Access::Broadcast, Access::Contiguous};
  std::set<Digest> keys;
  for (const auto& isa : codegen::llvm::isa_table()) {
    keys.insert({store::key_of({1, 2}, dense, isa), store::key_of({1, 3}, dense, isa),
                 store::key_of({1, 2}, broadcast, isa)});
  }
  EXPECT_EQ(keys.size(), 3 * codegen::llvm::isa_table().size());
}

/// A bundle is searched by these, so they are part of its format.
TEST(Key, NamesTheGeneratorAndAllThatItWasGiven) {
  const Digest kernel{1, 2};
  const auto key = [&](std::string_view rest) {
    return digest(fmt::format("{} {} {}", hex(store::generator()), hex(kernel), rest));
  };
  codegen::llvm::Isa isa = codegen::llvm::find_isa("avx512");
  for (const bool throttles : {false, true}) {
    isa.throttles = throttles;
    EXPECT_EQ(store::key_of(kernel, std::array{Access::Contiguous}, isa),
              key(fmt::format("x86_64-unknown-linux-gnu x86-64-v4 {:d} 0", throttles)));
  }

  const ir::Program program;
  store::CudaSource cuda{
      &program, kernel, {codegen::cuda::Walk::Rows, {codegen::cuda::Access::Repeated}}};
  EXPECT_EQ(cuda.key(80), key("sm_80 10001"));
  cuda.variant.wide = true;
  EXPECT_EQ(cuda.key(80), key("sm_80 11001"));
  cuda.variant.deep = true;
  EXPECT_EQ(cuda.key(80), key("sm_80 11101"));
  cuda.variant.shared = true;
  EXPECT_EQ(cuda.key(90), key("sm_90 11111"));

  store::AscendSource ascend{&program, kernel, {{codegen::ascend::Access::Gathered}}};
  EXPECT_EQ(ascend.key(codegen::ascend::chip_of(Target::Ascend)), key("dav-2201 linear g"));
  ascend.variant.block = true;
  EXPECT_EQ(ascend.key(codegen::ascend::chip_of(Target::AscendA5)), key("dav-3510 block g"));
}

TEST(DiskCache, TakesOnlyCodeFromItsOwnReleaseOfLlvm) {
  std::string root = testing::TempDir() + "lanewise-XXXXXX";
  ASSERT_NE(mkdtemp(root.data()), nullptr);
  const store::DiskCache cache(root, 1 << 20);
  const Digest key{1, 2};
  std::filesystem::create_directory(cache.folder());
  std::filesystem::permissions(cache.folder(), std::filesystem::perms::owner_all);
  const auto finds_code_from = [&](std::string_view compiler) {
    const Digest name = digest(fmt::format("{} {}", hex(key), compiler));
    std::ofstream(fmt::format("{}/{}.kernel", cache.folder(), hex(name)))
        << store::pack_entry(name, {});
    return cache.load(key).has_value();
  };
  EXPECT_FALSE(finds_code_from("LLVM 1.0.0"));
  EXPECT_TRUE(finds_code_from(codegen::llvm::compiler_version()));
  std::filesystem::remove_all(root);
}

TEST(Entry, IsRefusedWithAnyByteChangedOrMissing) {
  const Digest key{1, 2};
  const std::string entry = store::pack_entry(key, {"code", 64});
  EXPECT_EQ(store::unpack_entry(key, entry).object, "code");
  EXPECT_EQ(store::unpack_entry(key, entry).workspace_bytes, 64);
  EXPECT_THROW(store::unpack_entry({1, 3}, entry), Error);
  for (std::size_t place = 0; place < entry.size(); ++place) {
    std::string changed = entry;
    changed[place] ^= 1;
    EXPECT_THROW(store::unpack_entry(key, changed), Error);
    EXPECT_THROW(store::unpack_entry(key, entry.substr(0, place)), Error);
  }
}

TEST(Entry, IsRefusedWithATableLargerThanItself) {
  auto header = store::from_bytes<Elf64_Ehdr>(ELFMAG);
  header.e_machine = runtime::cpu::kElfMachine;
  header.e_shoff = sizeof header;
  header.e_shnum = 1;
  Elf64_Shdr symbols{};
  symbols.sh_type = SHT_SYMTAB;
  symbols.sh_size = std::uint64_t{1} << 57U;
  const std::string object = std::string(store::bytes_of(header)).append(store::bytes_of(symbols));
  EXPECT_THAT([&] { fuzz::read_entry(store::pack_entry({}, {object})); },
              ThrowsMessage<Error>(HasSubstr("cut short")));
}

TEST(Bundle, NoticesAnyByteChangedAndNamesTheFile) {
  std::map<Digest, std::string> entries;
  for (std::uint64_t i = 0; i < 5; ++i)
    entries[{i, 7}] = store::pack_entry({i, 7}, {fmt::format("code {}", i)});
  const std::string bytes = store::pack_bundle({"sse2"}, entries, "lines");
  const auto read_all = [&](const fuzz::MemoryFile& file) {
    const store::Bundle bundle(file.path());
    for (const auto& [key, entry] : entries)
      EXPECT_EQ(bundle.find(key).value().object, fmt::format("code {}", key[0]));
    EXPECT_FALSE(bundle.find({2, 8}));
    EXPECT_EQ(bundle.record(), "lines");
  };
  read_all(fuzz::MemoryFile(bytes));
  for (std::size_t place = 0; place < bytes.size(); ++place) {
    std::string changed = bytes;
    changed[place] ^= 0x10;
    for (const std::string& damaged : {changed, bytes.substr(0, place)}) {
      const fuzz::MemoryFile file(damaged);
      EXPECT_THAT([&] { read_all(file); }, ThrowsMessage<Error>(HasSubstr(file.path())));
    }
  }
}

TEST(Bundle, OffersNoCodeForAHigherLevelOrAnotherArchitecture) {
  const auto table = codegen::llvm::isa_table();
  std::vector<std::string> targets;
  for (const auto& isa : table) targets.emplace_back(isa.name);
  const fuzz::MemoryFile file(store::pack_bundle(targets, {}, ""));
  const auto& lowest = *std::find_if(table.rbegin(), table.rend(), codegen::llvm::runs_here);
  EXPECT_THAT(store::Bundle(file.path()).usable_for(lowest), testing::ElementsAre(&lowest));
}

TEST(Spelling, NamesTheClauseThatIsWrong) {
  for (const auto& [spelling, message] : std::map<std::string, std::string>{
           {"", "clause 1 of the formula: a word is missing"},
           {"inputs 256; return 0", "'256' is not a number in range"},
           {"inputs 1; op neg 1; return 1",
            "clause 2 of the formula: step 1 is not an earlier one"},
           {"inputs 1; op nag 0; return 1", "there is no op named 'nag'"},
           {"inputs 1; op neg _; return 1", "argument 'input' is None"},
           {"inputs 1; op neg 0 0; return 1", "'0' is one word too many"},
           {"inputs 1; const bool weak 2; return 1", "the bits do not fit bool"},
           {"inputs 1; const int8 huge 2; return 1", "no huge number has dtype int8"},
           {"inputs 1; link bool 0 0; return 1", "a link follows only links"},
           {"inputs 1; op neg 0", "clause 3 of the formula: 'return' is missing"},
           {"inputs 1; return 0; return 0", "there is more after 'return'"},
       }) {
    EXPECT_THAT([&text = spelling] { ops::read_formula(text, "f"); },
                ThrowsMessage<Error>(HasSubstr(message)));
  }
}

/// A seeded sample of what `make fuzz` does.
TEST(Readers, TakeOrRefuseChangedInputs) {
  std::mt19937 random(6);  // NOLINT(*-msc51-cpp)
  for (const std::string& seed : fuzz::seeds()) {
    ASSERT_TRUE(fuzz::read(seed)) << printable(seed);
    int refused = 0;
    for (int round = 0; round < 300; ++round) {
      std::string input = seed;
      for (auto edits = 1 + random() % 3; edits > 0; --edits) {
        const std::size_t reach =
            random() % 2 == 0 ? input.size() : std::min<std::size_t>(input.size(), 64);
        char& place = input[1 + random() % (reach - 1)];
        place = random() % 2 == 0 ? static_cast<char>(random()) : seed[random() % seed.size()];
      }
      refused += fuzz::read(input) ? 0 : 1;
    }
    EXPECT_GT(refused, 0) << printable(seed);
  }
}

}  // namespace
}  // namespace lanewise
