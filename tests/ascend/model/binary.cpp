#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "buffer.hpp"
#include "model.hpp"

namespace ascend_model {
namespace {

/// A new folder, for as long as this lives.
class Scratch {
 public:
  Scratch() : folder_(std::filesystem::temp_directory_path() / "ascend-model-XXXXXX") {
    require(mkdtemp(folder_.data()) != nullptr, "no temporary folder can be made");
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  std::string path(const char* name) const { return folder_ + '/' + name; }
  std::string write(const char* name, std::string_view bytes) const {
    std::ofstream(path(name), std::ios::binary) << bytes;
    return path(name);
  }
  std::string read(const char* name) const {
    std::ifstream file(path(name), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

 private:
  std::string folder_;
};

}  // namespace

Compiled compile(const std::string& source, std::string_view architecture) {
  if (architecture != "dav-2201" && architecture != "dav-3510")
    return {"", "an unknown architecture"};
  const Scratch scratch;
  std::vector<std::string> words{MODEL_COMPILER,
                                 "-std=c++17",
                                 "-shared",
                                 "-fPIC",
                                 "-pipe",
                                 "-ffp-contract=off",
                                 "-fvisibility=hidden",
                                 "-Werror=narrowing",
                                 "-nostdlib",
                                 "-I",
                                 MODEL_FOLDER,
                                 "-DMODEL_ARCH=" + std::string(architecture.substr(4)),
                                 scratch.write("kernel.cpp", source),
                                 "-o",
                                 scratch.path("kernel.so")};
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, scratch.path("log").c_str(),
                                   O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  if (posix_spawnp(&child, MODEL_COMPILER, &actions, nullptr, arguments.data(), environ) == 0) {
    while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
  posix_spawn_file_actions_destroy(&actions);
  return {scratch.read("kernel.so"), scratch.read("log")};
}

Binary::Binary(std::string_view bytes) {
  const Scratch scratch;
  void* library = dlopen(scratch.write("kernel.so", bytes).c_str(), RTLD_NOW);
  const auto* number =
      library != nullptr ? static_cast<int*>(dlsym(library, "model_architecture")) : nullptr;
  if (number == nullptr) return;
  connect(library);
  library_ = library;
  architecture_ = *number == 3510 ? "dav-3510" : "dav-2201";
}

Kernel Binary::find(const char* symbol) const {
  return reinterpret_cast<Kernel>(dlsym(library_, symbol));
}

}  // namespace ascend_model
