// Drives one unit as the core's issue stage would, and records what comes out.
#include <cstring>
#include <deque>

#include "bench.h"
#include "verilated.h"

namespace bench {

// An instruction that passes the stop signal reaches the unit this many cycles later.
constexpr size_t ISSUE_TO_UNIT = 3;

// Job: the seed, the cycles to wait for a result, a list of the threads whose stop bit holds each
// input back, and a list of the inputs as UnitPorts.
// Result: the ending, a list of each input's cycle of arrival, and a list
// of the results, each a cycle and its UnitPorts.
Words run_unit(const std::string& name, Job& job) {
    // Random power-up values show a register that lacks its reset.
    Verilated::randSeed(job.next() % 0x7fffffff + 1);
    Verilated::randReset(2);
    const Word patience = job.next();
    const Words held_by = job.list();
    const Words words = job.list();
    std::vector<UnitPorts> inputs(held_by.size());
    std::memcpy(inputs.data(), words.data(), inputs.size() * sizeof(UnitPorts));

    const std::unique_ptr<Unit> unit = unit_models().at(name)();
    UnitPorts idle{}, outputs{};
    idle.reset_or_stop = 1;
    unit->settle(idle, outputs);
    unit->clock();
    unit->settle(idle, outputs);
    const Word errors_in_reset = errors();
    idle.reset_or_stop = 0;

    std::deque<const UnitPorts*> on_the_way(ISSUE_TO_UNIT, nullptr);
    Words arrivals, results;
    size_t next = 0;
    Ending ending = FINISHED;
    const uint64_t cycle_limit = uint64_t{patience} * (inputs.size() + 2);
    for (Word cycle = 0, last_event = 0; cycle - last_event <= patience; cycle++) {
        const UnitPorts* arriving = on_the_way.front();
        on_the_way.pop_front();
        if (arriving) {
            arrivals.push_back(cycle);
            last_event = cycle;
            // The operands do not stay for a unit that failed to capture them.
            idle = inputs[(arrivals.size() * 7) % inputs.size()];
            idle.valid = 0;
        }
        unit->settle(arriving ? *arriving : idle, outputs);
        if (outputs.valid) {
            const Word* first = &outputs.valid;
            results.push_back(cycle);
            results.insert(results.end(), first, first + sizeof(UnitPorts) / sizeof(Word));
            last_event = cycle;
        }
        const bool stopped = next < inputs.size() && (outputs.reset_or_stop & held_by[next]);
        on_the_way.push_back(next < inputs.size() && !stopped ? &inputs[next++] : nullptr);
        unit->clock();
        if (errors() > errors_in_reset) ending = DESIGN_ERROR;
        if (cycle > cycle_limit) ending = OUT_OF_CYCLES;
        if (ending != FINISHED) break;
    }
    if (ending == FINISHED && arrivals.size() < inputs.size()) ending = STUCK;

    Words result{ending};
    append(result, arrivals);
    append(result, results);
    return result;
}

}  // namespace bench

// In the core bench, a stand-in with the unit's ports (templates/bench/unit.sv) calls these, so
// that the core and each unit are compiled apart and an edit rebuilds only one of them.

namespace {

struct LinkedUnit {
    std::unique_ptr<bench::Unit> model;
    bench::UnitPorts inputs{}, outputs{};
    bool settled = false;
    int edges = 0;
};

}  // namespace

extern "C" void* misoforge_unit_open(const char* name) { return new LinkedUnit{bench::unit_models().at(name)()}; }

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
