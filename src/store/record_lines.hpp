#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The text of a record. Its writer and `lanewise precompile` both read it through this.
namespace lanewise::store {

/// Every line of a record begins so.
inline constexpr std::string_view kLineStart = R"({"format": "lanewise record")";

struct RecordFields {
  std::string_view name;
  std::string_view framework;
  std::string_view default_float;
  std::vector<std::string> operands;
  std::vector<std::string> access;
  std::string formula;
  // A line that has any of these is of version 2.
  bool has_seams = false;
  bool reduces = false;
  std::vector<std::vector<std::uint32_t>> hoisted{};
  std::size_t stage = 0;
};

/// One line of JSON, without its end.
std::string write_line(const RecordFields& fields);

struct RecordLine {
  /// From 1. Where files were joined, several may have one number.
  std::size_t number;
  /// Part of the text that was split, without the spaces and byte-order marks around it.
  std::string_view json;
  /// It is the start of a line, whose writer was killed.
  bool is_torn;
};

/// The lines that are not blank. Each ends at LF, CR or CRLF, or where another begins.
std::vector<RecordLine> split_record(std::string_view record);

}  // namespace lanewise::store
