#include "driver/verify/verification_json.hpp"

#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "driver/verify/wording.hpp"

namespace tpusim::driver {
namespace {

Json comparison_json(const Comparison& comparison) {
  return {{"passed", comparison.passed},
          {"relative_l2_error", comparison.relative_l2_error},
          {"max_abs_error", comparison.max_abs_error},
          {"compared", comparison.compared},
          {"skipped", comparison.skipped},
          {"not_finite", comparison.not_finite},
          {"wrong", comparison.wrong},
          {"bound_used", comparison.bound_used}};
}

// NaN and the infinities are written as text, since JSON has no numbers for them.
Json element_json(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  return value;
}

Json mismatch_json(const Mismatch& mismatch) {
  Json object{{"output", mismatch.output},
              {"index", mismatch.index},
              {"got", element_json(mismatch.got)},
              {"expected", element_json(mismatch.expected)},
              {"stage", nullptr},
              {"step", nullptr}};
  if (!mismatch.writer) return object;
  object["stage"] = mismatch.writer->stage;
  object["step"] = Json::object();
  for (const auto& [axis, index] : mismatch.writer->step) object["step"][axis] = index;
  return object;
}

double read_element(const Json& value) {
  return value.is_string() ? std::strtod(value.get<std::string>().c_str(), nullptr) : value.get<double>();
}

// An error too large for a double is written as null.
double read_error(const Json& value) { return value.is_null() ? HUGE_VAL : value.get<double>(); }

Comparison read_comparison(const Json& object) {
  return {.passed = object.at("passed"),
          .relative_l2_error = read_error(object.at("relative_l2_error")),
          .max_abs_error = read_error(object.at("max_abs_error")),
          .compared = object.at("compared"),
          .skipped = object.at("skipped"),
          .not_finite = object.at("not_finite"),
          .wrong = object.value("wrong", int64_t{0}),
          .bound_used = read_error(object.value("bound_used", Json(0)))};
}

Mismatch read_mismatch(const Json& object) {
  Mismatch mismatch{.output = object.at("output"),
                    .index = object.at("index"),
                    .got = read_element(object.at("got")),
                    .expected = read_element(object.at("expected"))};
  if (object.at("step").is_null()) return mismatch;
  mismatch.writer = Writer{.stage = object.at("stage")};
  for (const auto& [axis, index] : object.at("step").items()) mismatch.writer->step.emplace_back(axis, index);
  return mismatch;
}

}  // namespace

Json to_json(const Verification& verification) {
  Json object = comparison_json(verification);
  object["reference"] = verification.reference.empty() ? Json() : Json(verification.reference);
  object["tolerance"] = verification.tolerance;
  object["outputs"] = Json::object();
  for (const OutputComparison& output : verification.outputs) {
    Json& entry = object["outputs"][output.name] = comparison_json(output);
    entry["wrong_ranges"] = output.wrong_ranges;
  }
  object["worst"] = Json::array();
  for (const Mismatch& mismatch : verification.worst) object["worst"].push_back(mismatch_json(mismatch));
  object["unverified"] = verification.unverified;
  object["text"] = verification.text;
  object["checked"] = verification.checked;
  object["patterns"] = verification.patterns;
  return object;
}

Verification read_verification(const Json& object) {
  Verification verification{read_comparison(object)};
  if (!object.at("reference").is_null()) verification.reference = object.at("reference");
  verification.tolerance = object.at("tolerance");
  for (const auto& [name, output] : object.at("outputs").items())
    verification.outputs.push_back(
        {read_comparison(output), name, output.value("wrong_ranges", OutputComparison().wrong_ranges)});
  for (const Json& element : object.at("worst")) verification.worst.push_back(read_mismatch(element));
  verification.unverified = object.value("unverified", verification.unverified);
  verification.text = object.value("text", verdict_text(verification));
  verification.checked = object.value("checked", "each output as a whole");
  verification.patterns = object.value("patterns", verification.patterns);
  return verification;
}

}  // namespace tpusim::driver
