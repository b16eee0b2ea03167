// Runs a program on a core with its adapter, and records what it writes to the ports.
#include <algorithm>
#include <cstring>

#include "bench.h"

namespace bench {
namespace {

const Word PORTS = 0x80000000;
// Signals go back and forth between the core and the adapter within a cycle, but only a few times.
const int MOST_ROUNDS = 8;

}  // namespace

Words run_core(Job& job) {
    const Word seed = job.next(), wait_percent = job.next(), interrupt_period = job.next();
    const uint64_t limit_low = job.next(), limit = limit_low | uint64_t{job.next()} << 32;
    const Word base = job.next(), size = job.next();
    Words memory = job.list();
    memory.resize(size / 4);

    const Word errors_before = errors();
    const std::unique_ptr<Core> core = Core::make();
    const std::unique_ptr<Adapter> adapter = make_adapter(seed);
    Dice dice(seed);
    CoreInputs in{};
    CoreOutputs out{};
    Words events;
    Word interrupts = 0, wait_states = 0, kills = 0, halted = 0;
    uint64_t cycle = 0, next_interrupt = interrupt_period;
    Ending ending = OUT_OF_CYCLES;

    const auto index_of = [&](const Access& access) { return (access.address - base) / 4; };
    // Answers the core's outputs, and tells whether that changed its inputs.
    const auto answer = [&] {
        const CoreInputs before = in;
        out.request.reset = in.reset;
        adapter->settle(out.request, in.response);
        for (int side : {0, 1}) in.read[side] = index_of(out.access[side]) < memory.size() ? memory[index_of(out.access[side])] : 0;
        return std::memcmp(&before, &in, sizeof in) != 0;
    };
    const auto write = [&](const Access& access) {
        if (access.address >= PORTS) {
            const Word port = (access.address - PORTS) / 4;
            if (port == END_INTERRUPT) {
                interrupts += in.interrupt;
                next_interrupt = cycle + 2 + dice.word() % (2 * interrupt_period + 1);
                return;
            }
            events.insert(events.end(), {port, access.data, Word(cycle), Word(cycle >> 32)});
            if (port == EXIT || port == TRAP) ending = FINISHED;
        } else if (index_of(access) < memory.size()) {
            Word mask = 0;
            for (int byte = 0; byte < 4; byte++) mask |= (access.strobes >> byte & 1) * 0xffu << 8 * byte;
            Word& word = memory[index_of(access)];
            word = (word & ~mask) | (access.data & mask);
        }
    };

    for (; cycle < limit && ending == OUT_OF_CYCLES; cycle++) {
        in.reset = cycle < RESET_CYCLES;
        in.interrupt = interrupt_period != 0 && cycle >= next_interrupt;
        for (Word& go : in.go) go = !dice.chance(wait_percent);
        answer();
        int rounds = 0;
        do in.round++, core->settle(in, out);
        while (answer() && ++rounds < MOST_ROUNDS);

        if (!in.reset) {
            for (int side : {0, 1}) {
                const Access& access = out.access[side];
                wait_states += access.valid && !in.go[side];
                if (access.valid && in.go[side] && access.strobes != 0) write(access);
            }
            kills += out.request.commit_valid && out.request.commit_kill;
            halted = out.halted;
            if (halted) ending = FINISHED;
        }
        if (rounds == MOST_ROUNDS) ending = STUCK;
        if (errors() != errors_before) ending = DESIGN_ERROR;
        core->clock(out);
        adapter->clock(in.response);
    }
    Words result{ending, halted, Word(cycle), Word(cycle >> 32), interrupts, wait_states, kills};
    append(result, events);
    return result;
}

}  // namespace bench
