#include "codegen/llvm/compiler.hpp"

#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm/Config/llvm-config.h>
#include <sys/mman.h>

#include <array>
#include <map>
#include <memory>
#include <random>

#include "base/error.hpp"

namespace lanewise::codegen::llvm {
namespace {

template <auto dispose>
struct Disposer {
  void operator()(auto* handle) const { dispose(handle); }
};
template <class Ref, auto dispose>
using Owned = std::unique_ptr<std::remove_pointer_t<Ref>, Disposer<dispose>>;

[[noreturn]] void fail(std::string_view step, char* message) {
  const Owned<char*, LLVMDisposeMessage> owned(message);
  throw InternalError(fmt::format("LLVM could not {}: {}", step, message));
}

/// LLVM's options are global, but this copy of LLVM is Lanewise's alone.
void set_options() {
  constexpr std::array options {
    "lanewise",
#if LLVM_VERSION_MAJOR < 15
        // The text's pointers have no types, as later releases expect.
        "-opaque-pointers",
#endif
        // The emitter interleaves vectors and lays out loops on purpose, and these would undo that.
        "-enable-misched=false", "-enable-tail-merge=false", "-disable-lsr",
        // A constant is cheaper to load in each step than to hoist and then spill.
        "-disable-machine-licm",
        // A short loop that straddles a cache line runs at half speed.
        "-x86-experimental-pref-innermost-loop-alignment=6",
        // These find nothing to do in a kernel, and take an eighth of the time.
        "-combiner-store-merging=false", "-disable-cgp", "-disable-constant-hoisting",
        "-disable-early-taildup", "-disable-machine-cse", "-disable-machine-sink",
        "-disable-mergeicmps", "-disable-postra-machine-sink", "-disable-ssc",
        "-disable-tail-duplicate", "-disable-x86-lea-opt", "-enable-shrink-wrap=false",
        "-fixup-byte-word-insts=false", "-x86-cmov-converter=false", "-x86-disable-avoid-SFB",
        "-x86-machine-combiner=false",
  };
  LLVMParseCommandLineOptions(static_cast<int>(options.size()), options.data(), nullptr);
}

void register_target(const Isa& isa) {
  if (isa.triple.starts_with("x86_64")) {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
  } else {
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
  }
}

/// Made once for each level and kept for the life of the process.
LLVMTargetMachineRef machine_for(const Isa& isa) {
  static auto& machines = *new std::map<std::string_view, LLVMTargetMachineRef>;
  if (const auto found = machines.find(isa.cpu); found != machines.end()) return found->second;
  if (machines.empty()) set_options();
  register_target(isa);
  const std::string triple(isa.triple);
  LLVMTargetRef target = nullptr;
  char* message = nullptr;
  if (LLVMGetTargetFromTriple(triple.c_str(), &target, &message) != 0) {
    fail("find the target", message);
  }
  return machines[isa.cpu] =
             LLVMCreateTargetMachine(target, triple.c_str(), std::string(isa.cpu).c_str(), "",
                                     LLVMCodeGenLevelLess, LLVMRelocPIC, LLVMCodeModelSmall);
}

/// LLVM cannot survive an allocation that fails, so its memory is asked for beforehand. It takes
/// about a megabyte and 11 times the text, and this leaves room for far more.
void check_memory_for(const std::string& source) {
  const std::size_t bytes = (std::size_t{8} << 20U) + 32 * source.size();
  void* room = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED)
    refuse(ErrorKind::Memory, "{} bytes are needed to compile its kernel, and are not free", bytes);
  munmap(room, bytes);
}

}  // namespace

std::string compile(const std::string& source, const Isa& isa, Output output) {
  check_memory_for(source);
  LLVMTargetMachineRef machine = machine_for(isa);
  // A context keeps every constant that it has seen, so each compile has its own.
  const Owned<LLVMContextRef, LLVMContextDispose> context(LLVMContextCreate());
  LLVMModuleRef parsed = nullptr;
  char* message = nullptr;
  // The parser takes over the buffer.
  LLVMMemoryBufferRef input =
      LLVMCreateMemoryBufferWithMemoryRange(source.c_str(), source.size(), "kernel", 1);
  if (LLVMParseIRInContext(context.get(), input, &parsed, &message) != 0) {
    fail("parse a kernel", message);
  }
  const Owned<LLVMModuleRef, LLVMDisposeModule> module(parsed);

  LLVMMemoryBufferRef emitted = nullptr;
  const auto kind = output == Output::Object ? LLVMObjectFile : LLVMAssemblyFile;
  const bool failed =
      LLVMTargetMachineEmitToMemoryBuffer(machine, module.get(), kind, &message, &emitted) != 0;
  const Owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer> buffer(emitted);
  if (failed) fail("compile a kernel", message);
  return {LLVMGetBufferStart(emitted), LLVMGetBufferSize(emitted)};
}

/// Takes the place of `arc4random`, by the linker's `--wrap`. LLVM's one use of that function is
/// all that would keep a wheel from loading with a glibc before 2.36.
std::uint32_t random_word() asm("__wrap_arc4random");
std::uint32_t random_word() {
  return std::random_device{}();
}

std::string_view compiler_version() {
  return "LLVM " LLVM_VERSION_STRING;
}

}  // namespace lanewise::codegen::llvm
