#include "lanewise/trace.hpp"

#include "engine/program/trace.hpp"

namespace lanewise {

Trace::Trace() : trace_(std::make_unique<engine::Trace>()) {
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
