#include "cli/text/comparison.hpp"

#include "cli/text/notes.hpp"
#include "cli/text/settings.hpp"
#include "cli/text/table.hpp"
#include "cli/text/terminal.hpp"
#include "driver/report/chip_changes.hpp"

namespace tpusim::cli {
namespace {

std::string verified_text(const driver::Report& report) {
  if (!report.verification) return "no";
  return report.is_wrong() ? "WRONG" : "yes";
}

std::string format_cycles(double cycles) { return format_count(static_cast<int64_t>(cycles)); }

}  // namespace

std::string comparison_text(const driver::RunComparison& comparison) {
  const auto& [a, b] = comparison;
  Table table("lrrr");
  const auto add = [&](std::string_view label, double of_a, double of_b, std::string (*format)(double)) {
    if (of_a != 0 || of_b != 0) table.add({std::string(label), format(of_a), format(of_b), format_ratio(of_b, of_a)});
  };
  table.add_heading({"", "A", "B", "B / A"});
  table.add({"kernel", a.kernel, b.kernel});
  table.add({"chip", label_of(a.chip), label_of(b.chip)});
  for (const driver::Difference& difference : comparison.differences())
    table.add({difference.key, setting_text(difference.a), setting_text(difference.b)});
  table.add({"verified", verified_text(a), verified_text(b)});
  table.add({"bound by", std::string(info(a.bound).label), std::string(info(b.bound).label)});
  for (const driver::Measure& measure : driver::compared_measures())
    add(measure.label, measure.of(a), measure.of(b), measure.format);
  table.add_heading({"Utilization"});
  for (const auto& [unit, share] : a.utilization) add(info(unit).label, share, b.utilization.at(unit), format_share);
  table.add_heading({"Where the cycles went"});
  for (size_t cause = 0; cause < a.cycles_by_cause.size(); ++cause) {
    add(driver::limit_table[cause].label, static_cast<double>(a.cycles_by_cause[cause]),
        static_cast<double>(b.cycles_by_cause[cause]), format_cycles);
  }
  return styled(Style::bold, comparison.headline()) + "\n" + notes_text(comparison.notes()) + "\n" + table.text();
}

}  // namespace tpusim::cli
