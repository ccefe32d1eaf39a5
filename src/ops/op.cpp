#include "ops/op.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/table/table.hpp"

namespace lanewise::ops {

std::string_view Parameter::name() const {
  const std::size_t first = by_keyword() ? 1 : 0;
  return spelling.substr(first, spelling.find_first_of("?=") - first);
}

std::size_t Op::arity() const {
  const auto given = [](const Parameter& parameter) { return !parameter.spelling.empty(); };
  return static_cast<std::size_t>(std::ranges::count_if(parameters, given));
}

std::span<const Family> op_table() {
  static const std::array families{
      table::arithmetic(),  table::division(),   table::comparison(), table::bits(),
      table::rounding(),    table::elementary(), table::complexes(),  table::special(),
      table::polynomials(), table::activation(), table::losses(),     table::backward(),
  };
  return families;
}

const Op& find_op(std::string_view name) {
  for (const Family& family : op_table()) {
    for (const Op& op : family.ops) {
      if (op.name == name) return op;
    }
  }
  refuse(ErrorKind::Value, "there is no op named {}", in_quotes(name));
}

}  // namespace lanewise::ops
