#include "runtime/cpu/module.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <cmath>
#include <cstring>
#include <system_error>
#include <tuple>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "runtime/cpu/relocation.hpp"

namespace lanewise::runtime::cpu {
namespace {

/// What LLVM calls in place of an instruction that the processor lacks. All are standard C, so
/// code from any release of LLVM calls them alike.
const void* library_function(std::string_view name) {
  using Single = float(float, float, float);
  using Double = double(double, double, double);
  if (name == "fmaf") return reinterpret_cast<const void*>(static_cast<Single*>(std::fma));
  if (name == "fma") return reinterpret_cast<const void*>(static_cast<Double*>(std::fma));
  using Rounding = std::tuple<std::string_view, double (*)(double), float (*)(float)>;
  for (const auto& [wide, on_double, on_float] :
       {Rounding{"floor", ::floor, ::floorf}, Rounding{"ceil", ::ceil, ::ceilf},
        Rounding{"trunc", ::trunc, ::truncf}, Rounding{"nearbyint", ::nearbyint, ::nearbyintf}}) {
    if (name == wide) return reinterpret_cast<const void*>(on_double);
    if (name == std::string(wide) + "f") return reinterpret_cast<const void*>(on_float);
  }
  throw InternalError(fmt::format("a kernel calls '{}', which is not provided", name));
}

template <class Entry>
const Entry& entry_at(const std::vector<Entry>& table, std::size_t index) {
  ensure(index < table.size(), "a kernel refers to a section or a symbol that it lacks");
  return table[index];
}

constexpr std::size_t kMostSections = 64;
constexpr std::size_t kLeastPage = 4096;

class ElfObject {
 public:
  explicit ElfObject(std::string_view bytes) : bytes_(bytes) {
    const auto header = table<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr)).front();
    ensure(std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0, "a kernel is not an ELF object");
    machine = header.e_machine;
    ensure(header.e_shnum <= kMostSections, "a kernel has too many sections");
    sections = table<Elf64_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    for (const Elf64_Shdr& section : sections) {
      if (section.sh_type != SHT_SYMTAB) continue;
      symbols = table<Elf64_Sym>(section.sh_offset, section.sh_size);
      names_ = contents(entry_at(sections, section.sh_link));
    }
  }

  template <class Entry>
  std::vector<Entry> table(std::size_t offset, std::size_t size) const {
    const std::string_view held = slice(offset, size);
    std::vector<Entry> entries(held.size() / sizeof(Entry));
    held.copy(reinterpret_cast<char*>(entries.data()), entries.size() * sizeof(Entry));
    return entries;
  }

  std::string_view contents(const Elf64_Shdr& section) const {
    return slice(section.sh_offset, section.sh_size);
  }

  std::string_view name(const Elf64_Sym& symbol) const {
    const std::string_view rest =
        names_.substr(std::min<std::size_t>(symbol.st_name, names_.size()));
    return rest.substr(0, rest.find('\0'));
  }

  Elf64_Half machine = EM_NONE;
  std::vector<Elf64_Shdr> sections;
  std::vector<Elf64_Sym> symbols;

 private:
  std::string_view slice(std::size_t offset, std::size_t size) const {
    ensure(offset <= bytes_.size() && size <= bytes_.size() - offset, "a kernel is cut short");
    return bytes_.substr(offset, size);
  }

  std::string_view bytes_;
  std::string_view names_;
};

/// The code and constants laid end to end, not yet linked.
struct Image {
  std::string bytes;
  std::vector<std::size_t> sections;
  std::vector<std::size_t> symbols;

  std::size_t append(std::string_view part, std::size_t alignment) {
    ensure(alignment <= kLeastPage, "a kernel is aligned to more than a page");
    const auto step = static_cast<std::int64_t>(std::max<std::size_t>(alignment, 1));
    const auto offset = static_cast<std::size_t>(round_up(std::ssize(bytes), step));
    bytes.resize(offset);
    bytes.append(part);
    return offset;
  }
};

Image lay_out(const ElfObject& object) {
  Image image;
  for (const Elf64_Shdr& section : object.sections) {
    const bool loaded = (section.sh_flags & SHF_ALLOC) != 0;
    image.sections.push_back(loaded ? image.append(object.contents(section), section.sh_addralign)
                                    : 0);
  }
  for (const Elf64_Sym& symbol : object.symbols) {
    if (symbol.st_shndx == SHN_UNDEF && symbol.st_name != 0) {
      image.symbols.push_back(image.append(jump_to(library_function(object.name(symbol))), 16));
    } else {
      const bool placed = symbol.st_shndx < image.sections.size();
      image.symbols.push_back(placed ? image.sections[symbol.st_shndx] + symbol.st_value : 0);
    }
  }
  return image;
}

/// Every reference is relative, so the image can be linked before it has an address.
void link(const ElfObject& object, Image& image) {
  for (const Elf64_Shdr& section : object.sections) {
    if (section.sh_type != SHT_RELA) continue;
    for (const auto& entry : object.table<Elf64_Rela>(section.sh_offset, section.sh_size)) {
      const std::size_t place = entry_at(image.sections, section.sh_info) + entry.r_offset;
      const std::size_t target = entry_at(image.symbols, ELF64_R_SYM(entry.r_info)) +
                                 static_cast<std::size_t>(entry.r_addend);
      std::uint32_t word = 0;
      ensure(place < image.bytes.size() && sizeof word <= image.bytes.size() - place,
             "a relocation lies outside its kernel");
      std::memcpy(&word, &image.bytes[place], sizeof word);
      word = relocated(word, ELF64_R_TYPE(entry.r_info), place, target);
      std::memcpy(&image.bytes[place], &word, sizeof word);
    }
  }
}

[[noreturn]] void refuse_mapping() {
  refuse(ErrorKind::Memory, "the system refused executable memory for a kernel: {}",
         std::generic_category().message(errno));
}

}  // namespace

void check_links(std::string_view object) {
  const ElfObject elf(object);
  Image image = lay_out(elf);
  link(elf, image);
}

Module::Module(std::string_view object) {
  const ElfObject elf(object);
  ensure(elf.machine == kElfMachine, "a kernel is not an ELF object for this architecture");
  Image image = lay_out(elf);
  link(elf, image);

  const std::size_t size = image.bytes.size();
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) refuse_mapping();
  image_ = {static_cast<char*>(pages), Unmap{size}};
  image.bytes.copy(image_.get(), size);
  __builtin___clear_cache(image_.get(), image_.get() + size);
  if (mprotect(pages, size, PROT_READ | PROT_EXEC) != 0) refuse_mapping();

  for (std::size_t i = 0; i < elf.symbols.size(); ++i) {
    const Elf64_Sym& symbol = elf.symbols[i];
    if (ELF64_ST_BIND(symbol.st_info) != STB_GLOBAL || symbol.st_shndx == SHN_UNDEF) continue;
    ensure(image.symbols[i] < size, "a symbol lies outside its kernel");
    exports_.emplace(elf.name(symbol), image_.get() + image.symbols[i]);
  }
}

void* Module::address_of(std::string_view name) const {
  const auto found = exports_.find(name);
  if (found == exports_.end())
    throw InternalError(fmt::format("a kernel does not define '{}'", name));
  return found->second;
}

void Module::Unmap::operator()(char* image) const {
  munmap(image, bytes);
}

}  // namespace lanewise::runtime::cpu
