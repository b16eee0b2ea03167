// What the benches and the Verilated models share. A job and its result are files of 32-bit
// words; src/sim writes the one, reads the other, and does all the checking.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace bench {

using Word = uint32_t;
using Words = std::vector<Word>;
using Line = std::array<Word, 16>;

// A unit's inputs or outputs, laid out as misoforge_ports_t in ports.svh.
struct UnitPorts {
    Word valid;
    Word reset_or_stop;
    Word mask;
    Word tag;
    Word fields;
    std::array<Word, 8> instruction;
    Line a_or_result;
    Line b;
};

class Unit {
public:
    virtual ~Unit() = default;
    // Applies inputs while the clock is low.
    virtual void settle(const UnitPorts& inputs, UnitPorts& outputs) = 0;
    virtual void clock() = 0;
};

struct SystemInputs {
    bool reset;
    bool item_valid;
    Word item;
    bool response_valid;
    Word response_address;
    Line response;
};

struct SystemOutputs {
    bool item_ready;
    bool read;
    bool write;
    Word address;
    uint64_t byte_mask;
    Line data;
};

class System {
public:
    virtual ~System() = default;
    // One clock cycle. The outputs are those that stood before the edge.
    virtual void cycle(const SystemInputs& inputs, SystemOutputs& outputs) = 0;
};

// Each linked model enters itself here before main starts.
std::map<std::string, std::unique_ptr<Unit> (*)()>& unit_models();
extern std::unique_ptr<System> (*system_model)();

// Where a model built with tracing writes its waveform.
extern const char* wave_path;

// How many times the design has called $error or $fatal.
Word errors();

class Job {
public:
    explicit Job(Words words) : words_(std::move(words)) {}
    Word next() { return words_.at(position_++); }
    bool is_used_up() const { return position_ == words_.size(); }
    // A count, and then that many words.
    Words list() {
        Words list(next());
        for (Word& word : list) word = next();
        return list;
    }

private:
    Words words_;
    size_t position_ = 0;
};

// Adds a count, and then that many words.
inline void append(Words& result, const Words& list) {
    result.push_back(list.size());
    result.insert(result.end(), list.begin(), list.end());
}

// Why a run ended: Ending in src/sim/job.rs.
enum Ending : Word { DESIGN_ERROR, FINISHED, STUCK, OUT_OF_CYCLES };

Words run_unit(const std::string& name, Job& job);
Words run_core(Job& job);
void close_linked_units();

}  // namespace bench
