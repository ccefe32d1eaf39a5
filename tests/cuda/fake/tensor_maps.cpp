// Tensor maps, held to the limits that cuda.h gives, and the copies that they describe.

#include <array>
#include <cstring>

#include "driver.hpp"
#include "grid.hpp"

namespace fake {
namespace {

constexpr std::size_t kRank = 5;
constexpr std::uint32_t kMagic = 0x70616d54;

struct Map {
  std::uint32_t magic;
  std::uint32_t itemsize;
  const char* base;
  std::array<std::uint64_t, kRank> sizes;
  std::array<std::uint64_t, kRank> strides;
  std::array<std::uint32_t, kRank> box;
};
static_assert(sizeof(Map) <= sizeof(CUtensorMap));

struct Copy {
  char* tile;
  Map map;
  std::array<int, kRank> corner;
};

const void* armed = nullptr;
std::size_t expected = 0;
auto& copies = *new std::vector<Copy>;

bool is_aligned(const void* place, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(place) % bytes == 0;
}

/// Returns its bytes. What is out of bounds is zero.
std::size_t land(const Copy& copy) {
  const Map& map = copy.map;
  std::size_t count = 1;
  for (const std::uint32_t side : map.box) count *= side;
  for (std::size_t element = 0; element < count; ++element) {
    std::uint64_t offset = 0;
    bool inside = true;
    for (std::size_t dim = 0, rest = element; dim < kRank; rest /= map.box[dim++]) {
      const std::uint64_t at = static_cast<std::uint64_t>(copy.corner[dim]) + rest % map.box[dim];
      inside = inside && at < map.sizes[dim];
      offset += at * map.strides[dim];
    }
    char* to = copy.tile + element * map.itemsize;
    inside ? std::memcpy(to, map.base + offset, map.itemsize) : std::memset(to, 0, map.itemsize);
  }
  return count * map.itemsize;
}

bool is_valid(const Map& map) {
  bool valid = is_aligned(map.base, 16) && map.box[0] * map.itemsize % 16 == 0;
  for (std::size_t dim = 0; dim < kRank; ++dim) {
    valid = valid && map.sizes[dim] - 1 < std::uint64_t{1} << 32U && map.box[dim] - 1 < 256;
    valid = valid && (dim == 0 || (map.strides[dim] % 16 == 0 && map.strides[dim] >> 40U == 0 &&
                                   map.strides[dim] >= map.strides[dim - 1] * map.sizes[dim - 1]));
  }
  return valid;
}

}  // namespace

void expect_bytes(const void* barrier, unsigned bytes) {
  if (armed != nullptr || !is_aligned(barrier, 8)) fail("a barrier is armed twice, or misaligned");
  armed = barrier;
  expected = bytes;
}

void copy_tile(void* tile, const void* map, const void* barrier, const int* corner) {
  Copy copy{static_cast<char*>(tile), {}, {corner[0], corner[1], corner[2], corner[3], corner[4]}};
  std::memcpy(&copy.map, map, sizeof copy.map);
  if (copy.map.magic != kMagic || !is_aligned(map, 64)) fail("a tensor map was not encoded");
  if (barrier != armed || !is_aligned(tile, 128)) fail("a copy has no barrier, or is misaligned");
  copies.push_back(copy);
}

void await_tiles(const void* barrier) {
  if (barrier != armed) fail("a thread waits on a barrier that is not yet set up");
  for (const Copy& copy : copies) expected -= land(copy);
  copies.clear();
  if (expected != 0) fail("a barrier expects other bytes than were copied, and would hang");
}

void end_block() {
  if (!copies.empty()) fail("a block ended with a copy in flight");
  armed = nullptr;
}

}  // namespace fake

extern "C" CUresult cuTensorMapEncodeTiled(
    CUtensorMap* tensorMap, CUtensorMapDataType tensorDataType, cuuint32_t tensorRank,
    void* globalAddress, const cuuint64_t* globalDim, const cuuint64_t* globalStrides,
    const cuuint32_t* boxDim, const cuuint32_t* elementStrides, CUtensorMapInterleave interleave,
    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion /*l2Promotion*/,
    CUtensorMapFloatOOBfill oobFill) {
  return fake::call_in_context(__func__, [&](fake::Guard&, CUcontext context) {
    const std::map<CUtensorMapDataType, std::uint32_t> itemsizes{
        {CU_TENSOR_MAP_DATA_TYPE_UINT8, 1},
        {CU_TENSOR_MAP_DATA_TYPE_UINT16, 2},
        {CU_TENSOR_MAP_DATA_TYPE_UINT32, 4},
        {CU_TENSOR_MAP_DATA_TYPE_UINT64, 8}};
    // What Lanewise does not use is not modelled, and after 9.0 the real driver can fault.
    if (context->architecture != 90 || tensorRank != fake::kRank ||
        interleave != CU_TENSOR_MAP_INTERLEAVE_NONE || swizzle != CU_TENSOR_MAP_SWIZZLE_NONE ||
        oobFill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE || !itemsizes.contains(tensorDataType))
      return CUDA_ERROR_NOT_SUPPORTED;
    fake::Map map{
        fake::kMagic, itemsizes.at(tensorDataType), static_cast<char*>(globalAddress), {}, {}, {}};
    for (std::size_t dim = 0; dim < fake::kRank; ++dim) {
      if (elementStrides[dim] != 1) return CUDA_ERROR_NOT_SUPPORTED;
      map.sizes[dim] = globalDim[dim];
      map.strides[dim] = dim == 0 ? map.itemsize : globalStrides[dim - 1];
      map.box[dim] = boxDim[dim];
    }
    if (!is_valid(map) || !fake::is_aligned(tensorMap, 64)) return CUDA_ERROR_INVALID_VALUE;
    std::memcpy(tensorMap, &map, sizeof map);
    return CUDA_SUCCESS;
  });
}
