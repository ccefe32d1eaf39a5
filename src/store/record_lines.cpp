#include "store/record_lines.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace lanewise::store {
namespace {

using Json = nlohmann::ordered_json;

/// Without what an editor may add.
std::string_view trimmed(std::string_view line) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  constexpr std::string_view kSpace = " \t";
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  if (line.ends_with(kByteOrderMark)) line.remove_suffix(kByteOrderMark.size());
  line.remove_prefix(std::min(line.size(), line.find_first_not_of(kSpace)));
  return line.substr(0, line.find_last_not_of(kSpace) + 1);
}

/// Whether it is a line of a record that has no fault but that it ends too soon.
bool is_cut_short(std::string_view line) {
  if (!kLineStart.starts_with(line.substr(0, kLineStart.size()))) return false;
  try {
    return Json::parse(line).is_discarded();
  } catch (const Json::parse_error& error) {
    return error.byte > line.size();
  } catch (const Json::exception&) {
    return false;
  }
}

}  // namespace

std::string write_line(const RecordFields& fields) {
  Json row{{"format", "lanewise record"},
           {"version", fields.has_seams || fields.reduces || !fields.hoisted.empty() ? 2 : 1},
           {"name", fields.name},
           {"framework", fields.framework},
           {"default_float", fields.default_float},
           {"operands", fields.operands},
           {"access", fields.access},
           {"formula", fields.formula}};
  if (!fields.hoisted.empty()) {
    row["hoisted"] = fields.hoisted;
    row["stage"] = fields.stage;
  }
  // A record has a space after each colon and comma, which the library writes only with line ends.
  std::string line;
  for (const char c : row.dump(0, ' ', false, Json::error_handler_t::replace)) {
    if (c != '\n' || line.back() == ',') line += c == '\n' ? ' ' : c;
  }
  return line;
}

std::vector<RecordLine> split_record(std::string_view record) {
  std::vector<RecordLine> lines;
  for (std::size_t number = 1; !record.empty(); ++number) {
    std::string_view line = record.substr(0, record.find_first_of("\r\n"));
    record.remove_prefix(line.size());
    const bool is_ended = !record.empty();
    if (is_ended) record.remove_prefix(record.starts_with("\r\n") ? 2 : 1);
    while (!line.empty()) {
      const std::size_t size = std::min(line.find(kLineStart, 1), line.size());
      const std::string_view json = trimmed(line.substr(0, size));
      line.remove_prefix(size);
      const bool may_be_torn = !is_ended || !line.empty();
      if (!json.empty()) lines.push_back({number, json, may_be_torn && is_cut_short(json)});
    }
  }
  return lines;
}

}  // namespace lanewise::store
