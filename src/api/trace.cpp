#include "lanewise/trace.hpp"

#include "program/submit_log.hpp"

namespace lanewise {

struct detail::TraceState final : program::SubmitLog {};

Trace::Trace() : trace_(std::make_unique<detail::TraceState>()) {
  trace_->begin();
}

Trace::~Trace() = default;

std::string Trace::text() const {
  return trace_->text();
}

std::string Trace::chrome() const {
  return trace_->chrome();
}

}  // namespace lanewise
