#pragma once

#include "backends/queuing_backend.hpp"

namespace lanewise::backends::ascend {

class AscendBackend final : public QueuingBackend {
 public:
  int current_index() const override;
  runtime::Device& open(Place place) const override;
  /// Refuses a chip that is not known.
  Target target_of(Place place) const override;
  std::shared_ptr<Executable> make_executable(Job job) const override;
  std::optional<plan::StagePrices> stage_prices(const Job& job) const override;
  binder::Blueprint make_blueprint(const ProgramWork& work) const override;
};

inline constexpr AscendBackend kBackend;

}  // namespace lanewise::backends::ascend
