// A module is the text that the fake NVRTC passed on, which the host's compiler builds here.

#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "driver.hpp"
#include "grid.hpp"

struct CUfunc_st {
  const fake::Entry* entry;
  CUcontext context;
  bool has_barriers;
  /// It is one thread that waits for the host, and so needs a thread of its own.
  bool sleeps;
};
struct CUmod_st {
  void* library;
  CUcontext context;
  bool has_barriers;
  bool sleeps;
  std::map<std::string, CUfunc_st> functions{};
};

using fake::driver;
using fake::Guard;

namespace {

std::string contents(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

std::string with_entries(const std::string& source) {
  std::string entries;
  for (auto at = source.find("__global__"); at != std::string::npos;
       at = source.find("__global__", at + 1)) {
    const auto end = source.find("(const ", at);
    const auto start = source.rfind(' ', end) + 1;
    const std::string name = source.substr(start, end - start);
    for (const std::string& piece : {std::string("extern \"C\" const fake::Entry entry_"), name,
                                     " = entry_of<" + name, ">(" + name + ");\n"})
      entries += piece;
  }
  return source + "\n" + entries;
}

/// On a GPU, float32 arithmetic gives one NaN, whatever it was given. This marks each statement of
/// the IR that is such arithmetic, so that the host gives that NaN too.
std::string with_one_nan(const std::string& source) {
  std::string marked;
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line); marked += line + '\n') {
    const auto start = line.find("const float v");
    if (start == std::string::npos) continue;
    const auto value = line.find("= ", start) + 2;
    const bool only_moves = line.find('?') != std::string::npos || line[value] == 'x' ||
                            line.find_first_of("<.", value) != std::string::npos ||
                            line.find("from_bfloat16") != std::string::npos ||
                            line.find("(float)") != std::string::npos;
    if (!only_moves) line.insert(line.size() - 1, ")").insert(value, "one_nan(");
  }
  return marked;
}

/// Libraries are kept by a hash of all that they are made from.
std::string build(const std::string& source) {
  const std::string text = with_entries(with_one_nan(source));
  static const std::string shim =
      contents(FAKE_SOURCES "/shim.hpp") + contents(FAKE_SOURCES "/hooks.hpp");
  const std::string stem =
      FAKE_KERNELS "/" + std::to_string(std::hash<std::string>()(FAKE_FLAGS + shim + text));
  if (std::filesystem::exists(stem + ".so")) return stem + ".so";
  std::filesystem::create_directories(FAKE_KERNELS);
  const std::string own = stem + "-" + std::to_string(gettid());
  std::ofstream(own + ".cpp") << text;
  constexpr const char* kShim = FAKE_SOURCES "/shim.hpp";
  std::vector<std::string> words{FAKE_COMPILER, "-include", kShim, own + ".cpp", "-o", own + ".so"};
  std::istringstream flags(
      "-std=c++17 -w -Wno-psabi -ffp-contract=off -fPIC -shared -Wl,-Bsymbolic " FAKE_FLAGS);
  for (std::string flag; flags >> flag;) words.push_back(flag);
  std::vector<char*> command(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) command[i] = words[i].data();
  pid_t child = 0;
  int status = -1;
  if (posix_spawnp(&child, command[0], nullptr, nullptr, command.data(), environ) == 0)
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (status != 0) fake::fail("the host cannot compile " + own + ".cpp");
  std::filesystem::remove(own + ".cpp");
  std::filesystem::rename(own + ".so", stem + ".so");
  return stem + ".so";
}

/// A launch's copy of its parameters.
struct Parameters {
  struct alignas(128) Line {
    std::array<char, 128> bytes;
  };
  std::array<std::vector<Line>, 2> copies;
};

}  // namespace

extern "C" {

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  int architecture = 0;
  const std::string source = static_cast<const char*>(image);
  const bool is_ptx = std::sscanf(source.c_str(), "// fake ptx for %d", &architecture) == 1;
  const bool is_image =
      is_ptx || std::sscanf(source.c_str(), "// fake cubin for %d", &architecture) == 1;
  void* library = is_image ? dlopen(build(source).c_str(), RTLD_NOW) : nullptr;
  if (is_image && library == nullptr) fake::fail(dlerror());
  return fake::call_in_context(__func__, [&](Guard&, CUcontext context) {
    if (const CUresult result = fake::check_unsafe(); result != CUDA_SUCCESS) return result;
    if (!is_image) return CUDA_ERROR_INVALID_IMAGE;
    if (architecture > context->architecture ||
        (!is_ptx && architecture / 10 != context->architecture / 10))
      return CUDA_ERROR_NO_BINARY_FOR_GPU;
    *static_cast<const fake::Hooks**>(dlsym(library, "hooks")) = &fake::hooks();
    *module = new CUmod_st{library, context, source.find("__syncthreads") != std::string::npos,
                           source.find("__nanosleep") != std::string::npos};
    driver().handles.insert(*module);
    return CUDA_SUCCESS;
  });
}

CUresult cuModuleUnload(CUmodule hmod) {
  return fake::call_in_context(__func__, [&](Guard&, CUcontext) {
    if (const CUresult result = fake::check_unsafe(); result != CUDA_SUCCESS) return result;
    if (driver().handles.erase(hmod) == 0) return CUDA_ERROR_INVALID_HANDLE;
    for (const auto& [name, function] : hmod->functions) driver().handles.erase(&function);
    delete hmod;
    return CUDA_SUCCESS;
  });
}

CUresult cuModuleGetFunction(CUfunction* hfunc, CUmodule hmod, const char* name) {
  return fake::call_in_context(__func__, [&](Guard&, CUcontext) {
    if (const CUresult result = fake::check_unsafe(); result != CUDA_SUCCESS) return result;
    if (!driver().handles.contains(hmod)) return CUDA_ERROR_INVALID_HANDLE;
    const void* entry = dlsym(hmod->library, (std::string("entry_") + name).c_str());
    if (entry == nullptr) return CUDA_ERROR_NOT_FOUND;
    *hfunc = &(hmod->functions[name] = {static_cast<const fake::Entry*>(entry), hmod->context,
                                        hmod->has_barriers, hmod->sleeps});
    driver().handles.insert(*hfunc);
    return CUDA_SUCCESS;
  });
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t* paramOffset,
                            size_t* paramSize) {
  return fake::call(__func__, [&](Guard&) {
    if (!driver().handles.contains(func) || paramIndex != 0) return CUDA_ERROR_INVALID_VALUE;
    *paramOffset = 0;
    *paramSize = func->entry->sizes[0];
    return CUDA_SUCCESS;
  });
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void** kernelParams,
                        void** extra) {
  return fake::call_on(__func__, hStream, [&](Guard&, CUstream stream) {
    if (!driver().handles.contains(f) || f->context != stream->context)
      return CUDA_ERROR_INVALID_HANDLE;
    if (gridDimY * gridDimZ * blockDimY * blockDimZ != 1 || sharedMemBytes != 0 || extra != nullptr)
      return CUDA_ERROR_NOT_SUPPORTED;
    const fake::Entry& entry = *f->entry;
    if (gridDimX - 1 >= (1U << 31U) - 1 || blockDimX - 1 >= 1024 ||
        entry.sizes[0] + entry.sizes[1] > 32764)
      return CUDA_ERROR_INVALID_VALUE;
    const auto parameters = std::make_shared<Parameters>();
    for (std::size_t i = 0; i < static_cast<std::size_t>(entry.count); ++i) {
      parameters->copies[i].resize(entry.sizes[i] / 128 + 1);
      std::memcpy(parameters->copies[i].data(), kernelParams[i], entry.sizes[i]);
    }
    if (f->sleeps) {
      const auto run = [=] {
        void* only = parameters->copies[0].data();
        entry.run(&only);
      };
      return fake::enqueue(stream, {run, true});
    }
    return fake::enqueue(stream, {[=] {
                           if (!driver().handles.contains(f))
                             fake::fail("a kernel runs after its module was unloaded");
                           const std::array<void*, 2> given{parameters->copies[0].data(),
                                                            parameters->copies[1].data()};
                           // NOLINTNEXTLINE(*-suspicious-call-argument): a grid is of blocks.
                           fake::run_grid(gridDimX, blockDimX, f->has_barriers,
                                          [&] { f->entry->run(given.data()); });
                         }});
  });
}
}
