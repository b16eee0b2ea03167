// What the benches of nu+ and its Verilated models share.
#pragma once

#include <array>
#include <map>
#include <memory>

#include "harness.h"

namespace bench {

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

Words run_unit(const std::string& name, Job& job);
Words run_core(Job& job);
void close_linked_units();

}  // namespace bench
