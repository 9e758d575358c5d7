// Writes the viewer and one JSON document into a page that needs no other file. docs/viewer.md lists the documents.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "support/files.hpp"
#include "support/gzip.hpp"
#include "support/json.hpp"

namespace tpusim::driver {

// For a report, trace, sweep, comparison or model.
void write_page(const std::filesystem::path& page, const Json& document);

// The same for a document in a file, gzipped or not. Refuses one that the viewer cannot show.
void write_page_of_file(const std::filesystem::path& page, const std::filesystem::path& document);

// For a document that comes in pieces. It is stored gzipped and in base64, so none of its text can be read as markup.
class PageWriter {
 public:
  explicit PageWriter(const std::filesystem::path& page);

  void write(std::string_view json) { gzip_.write(json); }
  void commit();

 private:
  void encode(size_t bytes);

  OutputFile file_;
  std::string unencoded_;
  GzipWriter gzip_;
};

}  // namespace tpusim::driver
