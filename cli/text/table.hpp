// Text in aligned columns.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace tpusim::cli {

class Table {
 public:
  // One letter for each column: 'l' aligns it left, and 'r' right.
  explicit Table(std::string alignment) : alignment_(std::move(alignment)) {}

  // A row may have fewer cells than there are columns. Other rows are indented under a heading, which is bold.
  void add(std::vector<std::string> cells);
  void add_heading(std::vector<std::string> cells);

  [[nodiscard]] std::string text() const;

 private:
  struct Row {
    std::vector<std::string> cells;
    bool is_heading = false;
  };

  std::string alignment_;
  std::vector<Row> rows_;
};

}  // namespace tpusim::cli
