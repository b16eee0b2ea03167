// Boots a program on the system top, plays its memory, and records what the core's probe sees.
#include <algorithm>
#include <deque>
#include <random>

#include "bench.h"

namespace bench {
namespace {

constexpr Word RESET_CYCLES = 4;
constexpr int SCALAR_REGISTERS = 64;
enum HostCommand : Word { BOOT, ENABLE };

// The image, and over it the lines that the core has written.
class Memory {
public:
    explicit Memory(Words image) : image_(std::move(image)) {}

    Line read(Word address) const {
        const auto found = written.find(address / sizeof(Line));
        if (found != written.end()) return found->second;
        Line line{};
        const size_t first = address / sizeof(Line) * line.size();
        for (size_t index = 0; index < line.size() && first + index < image_.size(); index++)
            line[index] = image_[first + index];
        return line;
    }

    void write(Word address, uint64_t byte_mask, const Line& data) {
        Line line = read(address);
        for (size_t byte = 0; byte < sizeof(Line); byte++)
            if (byte_mask >> byte & 1)
                reinterpret_cast<char*>(line.data())[byte] = reinterpret_cast<const char*>(data.data())[byte];
        written[address / sizeof(Line)] = line;
    }

    std::map<Word, Line> written;

private:
    Words image_;
};

// Which threads are in a function that the figures leave out.
struct Quiet {
    Words entries;
    Word threads = 0;
    // For each thread: the address after its last instruction, and where it stops being quiet.
    std::array<Word, 32> next{}, until{};

    // Follows a thread to `pc`, and tells whether that instruction is quiet.
    bool reach(int thread, Word pc) {
        const Word bit = 1u << thread;
        if (threads & bit) {
            if (pc == until[thread]) threads &= ~bit;
        } else if (pc != next[thread] && std::count(entries.begin(), entries.end(), pc)) {
            threads |= bit;
            until[thread] = next[thread];
        }
        next[thread] = pc + sizeof(Word);
        return threads & bit;
    }
};

struct Probe {
    bool tracing = false;
    Word signature = 0;
    uint64_t cycle = 0;
    // Threads that have not yet written "ended" to their status register.
    Word running = 0;
    // Threads whose last instruction was a barrier.
    Word parked = 0;
    Quiet quiet;
    uint64_t instructions = 0, quiet_cycles = 0, last_issue = 0, last_activity = 0;
    Word stopped_cycles = 0, full_cycles = 0;
    Words issues, writes;
} probe;

// Resets the system, and enables its first `threads` threads at `address`.
void boot(System& system, Word threads, Word address) {
    SystemInputs inputs{};
    SystemOutputs outputs{};
    inputs.reset = true;
    for (Word cycle = 0; cycle < RESET_CYCLES; cycle++) system.cycle(inputs, outputs);
    inputs.reset = false;

    const Word mask = (uint64_t{1} << threads) - 1;
    Words items;
    for (Word thread = 0; thread < threads; thread++) items.insert(items.end(), {BOOT, thread, address});
    items.insert(items.end(), {ENABLE, mask});
    inputs.item_valid = true;
    for (const Word item : items) {
        inputs.item = item;
        // A top that takes no items then shows as a core that issues nothing.
        for (int tries = 0; tries < 100; tries++) {
            system.cycle(inputs, outputs);
            if (outputs.item_ready) break;
        }
    }
    probe.running = mask;
}

}  // namespace

// The job and the result are described by Program and Run in src/cores/nuplus/bench/core_bench.rs.
Words run_core(Job& job) {
    probe = {};
    const Word boot_address = job.next(), threads = job.next();
    std::minstd_rand random(job.next());
    const Word least_delay = job.next(), most_delay = job.next();
    const uint64_t limit_low = job.next(), cycle_limit = limit_low | uint64_t{job.next()} << 32;
    const Word patience = job.next(), settling = job.next();
    probe.signature = job.next();
    const Word allowed_errors = job.next();
    probe.tracing = job.next();
    probe.quiet.entries = job.list();
    probe.quiet.next.fill(boot_address);
    Memory memory(job.list());

    const Word errors_before = errors();
    const std::unique_ptr<System> system = system_model();
    Ending ending = errors() > errors_before ? DESIGN_ERROR : FINISHED;
    boot(*system, threads, boot_address);
    const Word errors_in_reset = errors();

    struct Read {
        uint64_t due;
        Word address;
    };
    std::deque<Read> reads;
    SystemInputs inputs{};
    SystemOutputs outputs{};
    // A thread can end before its last loads, stores and results have left the pipeline.
    while (ending == FINISHED && (probe.running || !reads.empty() || probe.cycle < probe.last_activity + settling)) {
        probe.cycle++;
        inputs.response_valid = !reads.empty() && reads.front().due <= probe.cycle;
        if (inputs.response_valid) {
            inputs.response_address = reads.front().address;
            inputs.response = memory.read(reads.front().address);
            reads.pop_front();
        }
        system->cycle(inputs, outputs);
        if (outputs.write) memory.write(outputs.address, outputs.byte_mask, outputs.data);
        if (outputs.read)
            reads.push_back({probe.cycle + least_delay + random() % (most_delay - least_delay + 1), outputs.address});
        if (outputs.write || inputs.response_valid) probe.last_activity = probe.cycle;

        if (probe.cycle > probe.last_issue + patience) ending = STUCK;
        if (probe.running && probe.cycle >= cycle_limit) ending = OUT_OF_CYCLES;
        if (errors() - errors_in_reset > allowed_errors) ending = DESIGN_ERROR;
    }

    Words result{ending, errors() - errors_in_reset, probe.stopped_cycles, probe.full_cycles};
    for (const uint64_t count : {probe.last_issue - probe.quiet_cycles, probe.cycle, probe.instructions})
        result.insert(result.end(), {Word(count), Word(count >> 32)});
    Words lines;
    for (const auto& [number, line] : memory.written) {
        lines.push_back(number * sizeof(Line));
        lines.insert(lines.end(), line.begin(), line.end());
    }
    append(result, lines);
    append(result, probe.issues);
    append(result, probe.writes);
    return result;
}

}  // namespace bench

using bench::probe;
using bench::Word;

extern "C" void misoforge_issued(int thread, int pc, uint8_t ends_thread, uint8_t is_barrier) {
    if (!(probe.running >> thread & 1)) return;
    // No thread changes its state between two issues.
    if (probe.quiet.threads && !(probe.running & ~probe.quiet.threads & ~probe.parked))
        probe.quiet_cycles += probe.cycle - probe.last_issue;
    probe.instructions += !probe.quiet.reach(thread, pc);
    probe.parked = (probe.parked & ~(1u << thread)) | Word{is_barrier} << thread;
    probe.last_issue = probe.last_activity = probe.cycle;
    if (ends_thread) {
        probe.running &= ~(1u << thread);
        probe.quiet.threads &= probe.running;
    }
    if (probe.tracing) probe.issues.insert(probe.issues.end(), {Word(probe.cycle), Word(thread), Word(pc)});
}

extern "C" void misoforge_written(int thread, int pc, int target, int mask, int bits, const uint32_t* data) {
    probe.last_activity = probe.cycle;
    if (!probe.tracing) return;
    probe.writes.insert(probe.writes.end(), {Word(probe.cycle), Word(thread), Word(pc), Word(target), Word(mask), Word(bits)});
    probe.writes.insert(probe.writes.end(), data, data + (target < bench::SCALAR_REGISTERS ? 1 : bench::Line().size()));
}

extern "C" unsigned misoforge_signature() { return probe.signature; }

extern "C" void misoforge_unit_stopped() { probe.stopped_cycles++; }

extern "C" void misoforge_fifo_full() { probe.full_cycles++; }
