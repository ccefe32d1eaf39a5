#include "codegen/cuda/nvrtc.hpp"

#include <array>
#include <filesystem>
#include <map>
#include <optional>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/library.hpp"

namespace lanewise::codegen::cuda {
namespace {

struct Release {
  int major;
  /// Of its library, in a folder of Python packages.
  const char* folder;
  const char* package;
};
constexpr std::array<Release, 2> kReleases{{
    {13, "nvidia/cu13/lib", "nvidia-cuda-nvrtc"},
    {12, "nvidia/cuda_nvrtc/lib", "nvidia-cuda-nvrtc-cu12"},
}};
/// The first with parameters of more than 4 KiB.
constexpr std::pair kOldestNvrtc{12, 1};

auto& package_folders = *new std::vector<std::string>;
auto& found_for = *new std::map<int, Nvrtc>;

/// Says in `failure` why there is none.
std::optional<Nvrtc> open_nvrtc(const std::string& file, std::string& failure) {
  const Library library(file);
  failure = library.failure();
  if (!library) return std::nullopt;
  Nvrtc nvrtc{.file = file};
#define LANEWISE_FIND(name, Result, parameters) \
  if (!library.find("nvrtc" #name, nvrtc.name)) failure = file + " has no nvrtc" #name;
  LANEWISE_NVRTC_FUNCTIONS(LANEWISE_FIND)
#undef LANEWISE_FIND
  if (!failure.empty()) return std::nullopt;
  nvrtc.Version(&nvrtc.major, &nvrtc.minor);
  if (std::pair(nvrtc.major, nvrtc.minor) < kOldestNvrtc) {
    failure = fmt::format("{} is release {}.{}, which is too old", file, nvrtc.major, nvrtc.minor);
    return std::nullopt;
  }
  int count = 0;
  nvrtc.GetNumSupportedArchs(&count);
  nvrtc.architectures.resize(static_cast<std::size_t>(count));
  nvrtc.GetSupportedArchs(nvrtc.architectures.data());
  // NVRTC asks the loader for this by name, which does not look beside it.
  const Library builtins(std::filesystem::path(file).replace_filename(
      fmt::format("libnvrtc-builtins.so.{}.{}", nvrtc.major, nvrtc.minor)));
  return nvrtc;
}

std::vector<std::string> places_of(const Release& release) {
  const std::string name = fmt::format("libnvrtc.so.{}", release.major);
  std::vector<std::string> files;
  files.reserve(package_folders.size() + 3);
  for (const std::string& folder : package_folders)
    files.push_back(fmt::format("{}/{}/{}", folder, release.folder, name));
  if (const auto home = environment_text("CUDA_HOME"))
    files.push_back(fmt::format("{}/lib64/{}", *home, name));
  files.push_back(name);
  files.push_back("/usr/local/cuda/lib64/" + name);
  return files;
}

Nvrtc search_for_nvrtc(int newest_release) {
  std::string failure;
  if (const auto named = environment_text("LANEWISE_NVRTC")) {
    if (auto nvrtc = open_nvrtc(std::string(*named), failure)) return *nvrtc;
    refuse(ErrorKind::Runtime,
           "NVRTC cannot be loaded from LANEWISE_NVRTC ({}); correct or unset it", failure);
  }
  const Release* wanted = nullptr;
  for (const Release& release : kReleases) {
    if (release.major > newest_release) continue;
    if (wanted == nullptr) wanted = &release;
    for (const std::string& file : places_of(release)) {
      if (auto nvrtc = open_nvrtc(file, failure)) return *nvrtc;
    }
  }
  ensure(wanted != nullptr, "a driver that is too old was accepted");
  refuse(
      ErrorKind::Runtime,
      "NVRTC, which compiles CUDA kernels, was not found as libnvrtc.so.{}; install it with `pip "
      "install {}`, or set LANEWISE_NVRTC to its path",
      wanted->major, wanted->package);
}

}  // namespace

const Nvrtc& find_nvrtc(int newest_release) {
  if (!found_for.contains(newest_release))
    found_for.emplace(newest_release, search_for_nvrtc(newest_release));
  return found_for.at(newest_release);
}

void set_package_folders(std::vector<std::string> folders) {
  package_folders = std::move(folders);
}

}  // namespace lanewise::codegen::cuda
