// Tables of integers that people write as text: JSON lists, and columns or rows of numbers.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "isa/type.hpp"
#include "support/json.hpp"

namespace tpusim::driver::formats {

struct IntegerTable {
  Shape shape;
  std::vector<int32_t> values;  // row by row
};

// From nested lists. `what` names them for messages.
IntegerTable table_of_list(const Json& list, const std::string& what);
// From a file that holds a JSON list, or an object of them, or lines of numbers with or without a row of column names.
// `part` is the key or column that the user chose, or empty for the one that is named like `tensor` or is the only one.
IntegerTable read_table_file(const std::filesystem::path& file, const std::string& part, const std::string& tensor);

}  // namespace tpusim::driver::formats
