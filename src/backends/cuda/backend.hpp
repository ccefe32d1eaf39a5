#pragma once

#include "backends/queuing_backend.hpp"

namespace lanewise::backends::cuda {

class CudaBackend final : public QueuingBackend {
 public:
  int current_index() const override;
  runtime::Device& open(Place place) const override;
  std::shared_ptr<Executable> make_executable(Job job) const override;
  RowStages make_row_stages(const Job& job, const plan::RowLoops& loops) const override;
  std::optional<plan::StagePrices> stage_prices(const Job& job) const override;
  binder::Entries entries() const override;
  binder::Blueprint make_blueprint(const ProgramWork& work) const override;
};

inline constexpr CudaBackend kBackend;

}  // namespace lanewise::backends::cuda
