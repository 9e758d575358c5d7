#include "driver/report/page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>

#include "driver/report/outline.hpp"
#include "support/base64.hpp"
#include "support/embedded.hpp"

namespace tpusim::driver {
namespace {

constexpr std::string_view content_marker = "<!-- content -->";

std::string_view viewer_file(std::string_view name) {
  return find_embedded(fmt::format("viz/{}", name)).value_or(std::string_view());
}

// As PowerShell's `>` saves a command's output.
bool starts_as_utf16(std::string_view json) {
  using std::operator""sv;
  constexpr std::array starts{"\xFF\xFE"sv, "\xFE\xFF"sv, "{\0"sv, "\0{"sv};
  return std::ranges::find(starts, json.substr(0, 2)) != starts.end();
}

}  // namespace

void write_page(const std::filesystem::path& page, const Json& document) {
  PageWriter writer(page);
  writer.write(document.dump(-1, ' ', false, Json::error_handler_t::replace));
  writer.commit();
}

void write_page_of_file(const std::filesystem::path& page, const std::filesystem::path& document) {
  PageWriter writer(page);
  // A trace may be huge, so UTF-8 goes into the page piece by piece.
  std::optional<bool> is_utf16;
  GzipReader reader(document, [&](std::string_view piece) {
    if (!is_utf16.has_value()) is_utf16 = starts_as_utf16(piece);
    if (!*is_utf16) writer.write(piece);
  });
  std::istream stream(&reader);
  std::stringbuf decoded;
  reader.sgetc();
  if (is_utf16.value_or(false)) {
    const std::string json = decode_text(std::string(std::istreambuf_iterator(&reader), {}), document.string());
    writer.write(json);
    decoded.str(json);
    stream.rdbuf(&decoded);
  }
  check_document(stream, document.string());
  writer.commit();
}

PageWriter::PageWriter(const std::filesystem::path& page)
    : file_(page), gzip_([this](std::string_view bytes) {
        unencoded_ += bytes;
        encode(unencoded_.size() / 3 * 3);
      }) {
  // The viewer comes before its data, so that it can say so if the page is cut short.
  const std::string_view frame = viewer_file("page.html");
  file_.write(frame.substr(0, frame.find(content_marker)));
  file_.write(
      fmt::format("<style>{}</style>\n<script>{}</script>\n", viewer_file("viewer.css"), viewer_file("viewer.js")));
  file_.write(R"(<script id="document" type="text/plain">)");
}

void PageWriter::commit() {
  gzip_.finish();
  encode(unencoded_.size());
  const std::string_view frame = viewer_file("page.html");
  file_.write("</script>");
  file_.write(frame.substr(frame.find(content_marker) + content_marker.size()));
  file_.commit();
}

void PageWriter::encode(size_t bytes) {
  file_.write(base64(std::string_view(unencoded_).substr(0, bytes)));
  unencoded_.erase(0, bytes);
}

}  // namespace tpusim::driver
