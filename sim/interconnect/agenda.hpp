// Carries out actions at given times. Those of one time run in the order that they were added.
#pragma once

#include <functional>
#include <map>
#include <systemc>

namespace tpusim::sim {

using Action = std::function<void()>;

class Agenda : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Agenda);
  explicit Agenda(const sc_core::sc_module_name& name);

  // `time` is not in the past.
  void at(const sc_core::sc_time& time, Action action);

 private:
  void carry_out();

  std::multimap<sc_core::sc_time, Action> actions_;
  sc_core::sc_event due_;
};

}  // namespace tpusim::sim
