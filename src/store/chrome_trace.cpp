#include "store/chrome_trace.hpp"

#include <nlohmann/json.hpp>

namespace lanewise::store {

std::string chrome_trace(const Timeline& timeline) {
  using nlohmann::ordered_json;
  ordered_json events = ordered_json::array();
  for (std::size_t row = 0; row < timeline.rows.size(); ++row) {
    events.push_back({{"ph", "M"},
                      {"name", "thread_name"},
                      {"pid", 0},
                      {"tid", row},
                      {"args", {{"name", timeline.rows[row]}}}});
  }
  for (const Timeline::Step& step : timeline.steps) {
    const ordered_json details{
        {"program", step.program}, {"result", step.result}, {"compensation", step.compensates}};
    events.push_back({{"ph", "X"},
                      {"name", step.name},
                      {"pid", 0},
                      {"tid", step.row},
                      {"ts", step.begin},
                      {"dur", step.duration},
                      {"args", details}});
  }
  const ordered_json trace{{"traceEvents", std::move(events)}};
  // A program's name from C++ may be any bytes.
  return trace.dump(1, ' ', false, ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace lanewise::store
