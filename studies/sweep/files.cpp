#include "studies/sweep/files.hpp"

#include <utility>

#include "driver/report/page.hpp"
#include "studies/sweep/csv.hpp"
#include "studies/sweep/document.hpp"
#include "support/files.hpp"

namespace tpusim::sweep {
namespace {

template <typename Writer>
void save_document(const Ranking& ranking, Layout layout, const std::filesystem::path& file) {
  Writer writer(file);
  write_document(ranking, layout, [&](std::string_view text) { writer.write(text); });
  writer.commit();
}

}  // namespace

void Files::check() const {
  for (const auto& file : {document, page, csv}) {
    if (file && !std::filesystem::is_fifo(*file)) OutputFile{*file};
  }
}

void Files::save_before_verifying(const Ranking& ranking) {
  const bool page_is_stream = page && std::filesystem::is_other(*page);
  Files{document, page_is_stream ? std::nullopt : page, std::exchange(csv, std::nullopt)}.save(ranking);
}

void Files::save(const Ranking& ranking) const {
  if (csv) write_file(*csv, write_csv(ranking));
  if (document) save_document<OutputFile>(ranking, Layout::indented, *document);
  if (page) save_document<driver::PageWriter>(ranking, Layout::compact, *page);
}

}  // namespace tpusim::sweep
