// Drives one unit as the core's issue stage would, and records what comes out.
#include <cstring>
#include <deque>

#include "bench.h"
#include "verilated.h"

namespace bench {

// An instruction that passes the stop signal reaches the unit this many cycles later.
constexpr size_t ISSUE_TO_UNIT = 3;

namespace {

// The bits of an input's `reset_or_stop`. The unit sees only the first.
enum Control : Word { RESET = 1, WAITS_FOR_RESULTS = 2, RAISES_ERROR = 4 };

struct Stimulus {
    // The cycles to wait for a result.
    Word patience;
    // For each input, the threads whose stop bit holds it back. An input with any gives a result.
    Words held_by;
    std::vector<UnitPorts> inputs;
};

struct Record {
    Ending ending = FINISHED;
    // Each input's cycle of arrival.
    Words arrivals;
    // For each result, its cycle and its UnitPorts.
    Words results;
};

// Raises reset while `offered` is on the inputs. Returns whether a result is valid then, or within
// `cycles` afterwards.
bool reset(Unit& unit, UnitPorts offered, Word cycles) {
    UnitPorts idle{}, outputs{};
    offered.reset_or_stop = idle.reset_or_stop = RESET;
    unit.settle(offered, outputs);
    bool valid = outputs.valid;
    for (Word cycle = 0; cycle <= cycles; cycle++) {
        unit.settle(idle, outputs);
        valid |= outputs.valid;
        unit.clock();
        idle.reset_or_stop = 0;
    }
    return valid;
}

// It returns early in the middle of `last_cycle`.
Record drive(Unit& unit, const Stimulus& stimulus, Word last_cycle = ~Word{0}) {
    const auto& [patience, held_by, inputs] = stimulus;
    Word errors_allowed = errors();
    const uint64_t cycle_limit = uint64_t{patience} * (inputs.size() + 2);
    std::deque<const UnitPorts*> on_the_way(ISSUE_TO_UNIT, nullptr);
    UnitPorts idle{}, outputs{};
    Record record;
    size_t next = 0;
    int results_due = 0;
    for (Word cycle = 0, last_event = 0; record.ending == FINISHED && cycle - last_event <= patience; cycle++) {
        const UnitPorts* arriving = on_the_way.front();
        on_the_way.pop_front();
        if (arriving) {
            results_due += held_by[record.arrivals.size()] != 0;
            if (arriving->reset_or_stop & RESET) results_due = 0;
            if (arriving->reset_or_stop & RAISES_ERROR) errors_allowed++;
            record.arrivals.push_back(cycle);
            last_event = cycle;
            // The operands do not stay for a unit that failed to capture them.
            idle = inputs[(record.arrivals.size() * 7) % inputs.size()];
            idle.valid = idle.reset_or_stop = 0;
        }
        unit.settle(arriving ? *arriving : idle, outputs);
        if (cycle == last_cycle) break;
        if (outputs.valid) {
            const Word* first = &outputs.valid;
            record.results.push_back(cycle);
            record.results.insert(record.results.end(), first, first + sizeof(UnitPorts) / sizeof(Word));
            last_event = cycle;
            results_due--;
        }
        const bool at_rest = results_due <= 0 && record.arrivals.size() == next;
        const bool offered = next < inputs.size() && !(outputs.reset_or_stop & held_by[next]) &&
                             (at_rest || !(inputs[next].reset_or_stop & WAITS_FOR_RESULTS));
        on_the_way.push_back(offered ? &inputs[next++] : nullptr);
        unit.clock();
        if (errors() > errors_allowed) record.ending = DESIGN_ERROR;
        if (cycle > cycle_limit) record.ending = OUT_OF_CYCLES;
    }
    if (record.ending == FINISHED && record.arrivals.size() < inputs.size()) record.ending = STUCK;
    return record;
}

}  // namespace

// Job: a seed, and a Stimulus. Result: the ending, whether reset left a result valid, and the lists
// of a Record.
Words run_unit(const std::string& name, Job& job) {
    // Random power-up values show a register that lacks its reset.
    Verilated::randSeed(job.next() % 0x7fffffff + 1);
    Verilated::randReset(2);
    Stimulus stimulus{job.next(), job.list()};
    stimulus.inputs.resize(stimulus.held_by.size());
    std::memcpy(stimulus.inputs.data(), job.list().data(), stimulus.inputs.size() * sizeof(UnitPorts));

    const Word errors_before = errors();
    const std::unique_ptr<Unit> unit = unit_models().at(name)();
    if (errors() > errors_before) return {DESIGN_ERROR, false, 0, 0};
    reset(*unit, {}, 0);
    const Record record = drive(*unit, stimulus);

    // So does a reset that comes while the unit is full of work: just before its first result, and
    // with that result on its outputs.
    bool valid_in_reset = false;
    const Word first_result = record.results.empty() ? 1 : record.results.front();
    for (const Word cycle : {first_result - 1, first_result}) {
        drive(*unit, stimulus, cycle);
        valid_in_reset |= reset(*unit, stimulus.inputs.back(), stimulus.patience);
    }

    Words result{record.ending, valid_in_reset};
    append(result, record.arrivals);
    append(result, record.results);
    return result;
}

}  // namespace bench

// In the core bench, a stand-in with the unit's ports (templates/nuplus/bench/unit.sv) calls these, so
// that the core and each unit are compiled apart and an edit rebuilds only one of them.

namespace {

struct LinkedUnit {
    std::unique_ptr<bench::Unit> model;
    bench::UnitPorts inputs{}, outputs{};
    bool settled = false;
    int edges = 0;
};

std::deque<LinkedUnit> linked_units;

}  // namespace

void bench::close_linked_units() { linked_units.clear(); }

extern "C" void* misoforge_unit_open(const char* name) {
    return &linked_units.emplace_back(LinkedUnit{bench::unit_models().at(name)()});
}

extern "C" void misoforge_unit_settle(void* handle, int /* edges */, const uint32_t* inputs, uint32_t* outputs) {
    LinkedUnit& unit = *static_cast<LinkedUnit*>(handle);
    if (!unit.settled || std::memcmp(&unit.inputs, inputs, sizeof unit.inputs) != 0) {
        std::memcpy(&unit.inputs, inputs, sizeof unit.inputs);
        unit.model->settle(unit.inputs, unit.outputs);
        unit.settled = true;
    }
    std::memcpy(outputs, &unit.outputs, sizeof unit.outputs);
}

extern "C" int misoforge_unit_clock(void* handle) {
    LinkedUnit& unit = *static_cast<LinkedUnit*>(handle);
    unit.model->clock();
    unit.settled = false;
    return ++unit.edges;
}
