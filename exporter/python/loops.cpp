// A loop is made only where unrolling it gives back the statements that it replaces, so this cannot change a kernel.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <span>
#include <utility>

#include "exporter/python/code.hpp"
#include "exporter/python/text.hpp"

namespace tpusim::exporter {
namespace {

constexpr int periods_tried = 8;
constexpr size_t rotations_tried = 64;
constexpr size_t fewest_statements_saved = 2;

// An integer of the code, which may depend on the counters of the loops around it.
struct Affine {
  int64_t constant = 0;
  std::vector<std::pair<std::string, int64_t>> terms;  // counters and their factors
};

// A statement, with its integers taken out of its text.
struct Form {
  std::vector<std::string> pieces;  // one more than there are integers
  std::vector<Affine> integers;
  std::vector<SourceLine> sources;
  bool has_body = false;
  std::vector<Form> body;
  std::string counter;  // of a loop
};
using Forms = std::vector<Form>;

Form form_of(const Statement& statement, NameSet& words) {
  Form form{.pieces = {""}, .sources = statement.sources, .has_body = statement.has_body};
  for (const std::string_view token : tokens_of(statement.text)) {
    int64_t integer = 0;
    const auto parsed = std::from_chars(token.data(), token.data() + token.size(), integer);
    if (parsed.ec == std::errc() && parsed.ptr == token.data() + token.size()) {
      form.integers.push_back({integer});
      form.pieces.emplace_back();
    } else {
      form.pieces.back() += token;
      words.emplace(token);
    }
  }
  for (const Statement& inner : statement.body) form.body.push_back(form_of(inner, words));
  return form;
}

std::string spelled(const Affine& integer, std::string_view before, std::string_view after) {
  if (integer.terms.empty()) return std::to_string(integer.constant);
  std::string text;
  const auto add = [&](int64_t factor, const std::string& counter) {
    text += text.empty() ? (factor < 0 ? "-" : "") : (factor < 0 ? " - " : " + ");
    if (std::abs(factor) != 1 || counter.empty())
      text += std::to_string(std::abs(factor)) + (counter.empty() ? "" : " * ");
    text += counter;
  };
  const bool counts_down = integer.constant > 0 && integer.terms.front().second < 0;
  if (counts_down) add(integer.constant, "");
  for (const auto& [counter, factor] : integer.terms) add(factor, counter);
  if (integer.constant != 0 && !counts_down) add(integer.constant, "");

  const auto ends_in = [&](std::initializer_list<std::string_view> ends) {
    return std::ranges::any_of(ends, [&](std::string_view end) { return before.ends_with(end); });
  };
  const bool is_last = after.empty() || std::string_view(")],:").find(after.front()) != std::string_view::npos;
  const bool is_one_term = integer.terms.size() == 1 && integer.constant == 0 && integer.terms.front().second > 0;
  const bool stands_alone =
      is_last && (ends_in({"(", "[", ", ", ":", "=", "= ", "< ", "> "}) || (is_one_term && ends_in({"+ ", "- "})));
  return stands_alone || (is_one_term && integer.terms.front().second == 1) ? text : "(" + text + ")";
}

Statement statement_of(const Form& form) {
  Statement statement{.text = form.pieces.front(), .sources = form.sources, .has_body = form.has_body};
  for (size_t i = 0; i < form.integers.size(); ++i)
    statement.text += spelled(form.integers[i], form.pieces[i], form.pieces[i + 1]) + form.pieces[i + 1];
  for (const Form& inner : form.body) statement.body.push_back(statement_of(inner));
  return statement;
}

template <typename Span, typename Visitor>
void for_each_form(Span&& forms, const Visitor& visit) {
  for (auto& form : forms) {
    visit(form);
    for_each_form(form.body, visit);
  }
}

// All of a statement but the constants of its integers.
std::string outline_of(const Form& statement) {
  std::string outline;
  for_each_form(std::span(&statement, 1), [&](const Form& form) {
    for (const std::string& piece : form.pieces) outline += piece + '\0';
    for (const Affine& integer : form.integers) {
      for (const auto& [counter, factor] : integer.terms) outline += fmt::format("{}*{}+", factor, counter);
      outline += ',';
    }
    outline += fmt::format("{}\n", form.body.size());
  });
  return outline;
}

std::vector<int64_t> constants_of(std::span<const Form> forms) {
  std::vector<int64_t> constants;
  for_each_form(forms, [&](const Form& form) {
    for (const Affine& integer : form.integers) constants.push_back(integer.constant);
  });
  return constants;
}

// The compiler folds `x + 0`, which would keep a loop's first trip from looking like the others.
std::string text_without_zeros(std::span<const Form> forms) {
  std::string text;
  for_each_form(forms, [&](const Form& form) {
    for (size_t i = 0; i < form.pieces.size(); ++i) {
      const std::string& piece = form.pieces[i];
      if (i == form.integers.size()) {
        text += fmt::format("{}\n{}\n", piece, form.body.size());
        continue;
      }
      const Affine& integer = form.integers[i];
      const std::string& after = form.pieces[i + 1];
      const bool is_added_zero = piece.ends_with(" + ") && integer.constant == 0 && integer.terms.empty() &&
                                 !after.starts_with(" *") && !after.starts_with(" /") && !after.starts_with(" %");
      text += is_added_zero ? piece.substr(0, piece.size() - 3) : piece + spelled(integer, "", "");
    }
  });
  return text;
}

// Trips of `period` statements each, from the statement `begin` on.
struct Run {
  size_t begin = 0;
  size_t period = 1;
  size_t trips = 1;
  std::vector<int64_t> steps;  // by integer: what each trip adds to it
  Forms body;                  // the first trip

  [[nodiscard]] size_t size() const { return period * trips; }
};

class Roller {
 public:
  Roller(const SourceTexts& sources, NameSet words) : sources_(sources), words_(std::move(words)) {}

  void roll(Forms& forms) {
    for (Form& form : forms) roll(form.body);
    roll_level(forms);
  }

 private:
  // A loop may become a statement of another.
  void roll_level(Forms& forms) {
    for (size_t before = 0; before != forms.size();) {
      before = forms.size();
      forms = roll_once(forms);
    }
  }

  Forms roll_once(const Forms& forms) {
    std::map<std::string, size_t> first_with;
    std::vector<size_t> outlines;
    for (const Form& form : forms)
      outlines.push_back(first_with.try_emplace(outline_of(form), outlines.size()).first->second);
    std::vector<size_t> next_alike(forms.size());
    std::vector<size_t> seen(forms.size(), forms.size());
    for (size_t i = forms.size(); i-- > 0;) next_alike[i] = std::exchange(seen[outlines[i]], i);

    Forms rolled;
    size_t copied = 0;
    const auto copy_up_to = [&](size_t end) {
      for (; copied < end; ++copied) rolled.push_back(forms[copied]);
    };
    for (size_t at = 0; at < forms.size();) {
      Run best{at};
      const auto consider = [&](size_t begin, size_t period) {
        Run run = measure(forms, outlines, begin, period);
        if (run.trips < 2) return;
        begin_earlier(forms, copied, run);
        if (run.size() > best.size() && !is_coincidence(outlines, run)) best = std::move(run);
      };
      size_t next = next_alike[at];
      for (int tried = 0; tried < periods_tried && next < forms.size(); ++tried, next = next_alike[next])
        consider(at, next - at);
      // If the first trip begins unlike the others, the repeats are first seen in the middle of a trip.
      const size_t period = best.trips > 1 ? best.period : 0;
      for (size_t begin = at + 1; begin < at + std::min(period, rotations_tried); ++begin) consider(begin, period);

      size_t statements = 0;
      for_each_form(best.body, [&](const Form&) { ++statements; });
      if (statements * (best.trips - 1) < fewest_statements_saved) {
        ++at;
        continue;
      }
      copy_up_to(best.begin);
      at = copied = best.begin + best.size();
      rolled.push_back(loop_over(std::move(best.body), best.steps, static_cast<int64_t>(best.trips)));
    }
    copy_up_to(forms.size());
    return rolled;
  }

  static Run measure(const Forms& forms, const std::vector<size_t>& outlines, size_t begin, size_t period) {
    Run run{begin, period};
    const auto trip = [&](size_t number) { return std::span(forms).subspan(begin + number * period, period); };
    for (; begin + run.size() + period <= forms.size(); ++run.trips) {
      const auto first = outlines.begin() + static_cast<ptrdiff_t>(begin);
      if (!std::equal(first, first + static_cast<ptrdiff_t>(period), first + static_cast<ptrdiff_t>(run.size()))) break;
      std::vector<int64_t> steps = constants_of(trip(run.trips));
      std::ranges::transform(steps, constants_of(trip(run.trips - 1)), steps.begin(), std::minus());
      if (run.trips > 1 && steps != run.steps) break;
      run.steps = std::move(steps);
    }
    return run;
  }

  // Any two numbers are evenly spaced. So two trips are no loop if their statements repeat more often than that.
  static bool is_coincidence(const std::vector<size_t>& outlines, const Run& run) {
    const auto repeats = [&](size_t from, size_t to, size_t distance) {
      const std::span<const size_t> all(outlines);
      return to + distance <= all.size() &&
             std::ranges::equal(all.subspan(from, to - from), all.subspan(from + distance, to - from));
    };
    if (run.trips > 2) return false;
    const size_t second = run.begin + run.period;
    for (size_t part = 1; part < run.period; ++part) {
      if (run.period % part == 0 && repeats(run.begin, second, part)) return true;
    }
    return repeats(second, second + run.period, run.period) ||
           (run.begin >= run.period && repeats(run.begin - run.period, run.begin, run.period));
  }

  // Sets the run's body, and adds the trip before it if the statements from `free` on end in one.
  static void begin_earlier(const Forms& forms, size_t free, Run& run) {
    const std::span<const Form> first = std::span(forms).subspan(run.begin, run.period);
    run.body.assign(first.begin(), first.end());
    if (run.begin < free + run.period) return;
    Forms earlier = run.body;
    auto step = run.steps.begin();
    for_each_form(earlier, [&](Form& form) {
      for (Affine& integer : form.integers) integer.constant -= *step++;
    });
    if (text_without_zeros(earlier) != text_without_zeros(std::span(forms).subspan(run.begin - run.period, run.period)))
      return;
    run.body = std::move(earlier);
    run.begin -= run.period;
    ++run.trips;
  }

  // The counter takes the values of one of the integers, if the others are multiples of that.
  Form loop_over(Forms body, const std::vector<int64_t>& steps, int64_t trips) {
    const std::vector<int64_t> starts = constants_of(body);
    int64_t start = 0;
    int64_t stride = 1;
    for (size_t i = 0; i < steps.size(); ++i) {
      if (steps[i] <= 0 || !std::ranges::all_of(steps, [&](int64_t step) { return step % steps[i] == 0; })) continue;
      start = starts[i];
      stride = steps[i];
      break;
    }
    Form loop{.has_body = true, .counter = counter_for(body)};
    auto step = steps.begin();
    for_each_form(body, [&](Form& form) {
      for (Affine& integer : form.integers) {
        const int64_t factor = *step++ / stride;
        integer.constant -= factor * start;
        if (factor != 0) integer.terms.emplace(integer.terms.begin(), loop.counter, factor);
      }
    });
    loop.pieces = {fmt::format("for {} in range(", loop.counter)};
    if (start != 0 || stride != 1) loop.integers.push_back({start});
    loop.integers.push_back({start + stride * trips});
    if (stride != 1) loop.integers.push_back({stride});
    loop.pieces.insert(loop.pieces.end(), loop.integers.size() - 1, ", ");
    loop.pieces.emplace_back("):");

    words_.insert(loop.counter);
    roll_level(body);
    words_.erase(loop.counter);
    loop.body = std::move(body);
    return loop;
  }

  // The name in the nearest `for` around a statement of the body that is still free. Only a name depends on this guess.
  [[nodiscard]] std::string counter_for(const Forms& body) const {
    NameSet taken = words_;
    for_each_form(body, [&](const Form& form) { taken.insert(form.counter); });
    for (const Form& form : body) {
      for (const SourceLine source : form.sources) {
        for (const std::string& name : enclosing_counters(source)) {
          if (!taken.contains(name)) return name;
        }
      }
    }
    return take_name("n", taken);
  }

  [[nodiscard]] std::vector<std::string> enclosing_counters(SourceLine source) const {
    std::vector<std::string> counters;
    for (size_t depth = std::string_view::npos; source.line > 0 && depth > 0; --source.line) {
      const std::string_view line = sources_.at(source);
      if (line.find_first_not_of(' ') >= depth) continue;
      depth = line.find_first_not_of(' ');
      const std::vector<std::string_view> tokens = tokens_of(line);
      const auto keyword = std::ranges::find(tokens, "for");
      if (tokens.end() - keyword > 4 && keyword[4] == "in" && keyword[2] != "_")
        counters.push_back(identifier(keyword[2]));
    }
    return counters;
  }

  const SourceTexts& sources_;
  NameSet words_;  // of the function, and the counters of the loops around
};

}  // namespace

void roll_loops(Statement& function, const SourceTexts& sources) {
  NameSet words;
  Form form = form_of(function, words);
  Roller(sources, std::move(words)).roll(form.body);
  function = statement_of(form);
}

}  // namespace tpusim::exporter
