// What the benches of RISC-V and their Verilated models share. The structs are those of link.svh.
#pragma once

#include <memory>
#include <random>

#include "harness.h"

namespace bench {

struct Request {
    Word reset, valid, word, id, rs[3], rs_valid, commit_valid, commit_id, commit_kill, result_ready;
};

struct Response {
    Word ready, accept, writeback, reads, result_valid, data, id, rd, we, waits;
};

struct Access {
    Word valid, address, data, strobes;
};

struct CoreInputs {
    Response response;
    Word reset, interrupt, go[2], read[2], round;
};

struct CoreOutputs {
    Request request;
    Access access[2];
    Word halted;
};

const int RESET_CYCLES = 8;

// Port in src/cores/riscv/machine.rs. Any other is only recorded.
enum Port : Word { EXIT, TRAP, END_INTERRUPT };

template <class Inputs, class Outputs>
class Circuit {
public:
    virtual ~Circuit() = default;
    // Applies inputs while the clock is low.
    virtual void settle(const Inputs& inputs, Outputs& outputs) = 0;
    virtual void clock(Outputs& outputs) = 0;

    // The linked model enters itself here before main starts.
    static inline std::unique_ptr<Circuit> (*make)() = nullptr;
};

using Adapter = Circuit<Request, Response>;
using Core = Circuit<CoreInputs, CoreOutputs>;

class Dice {
public:
    explicit Dice(Word seed) : engine_(seed) {}
    Word word() { return engine_(); }
    bool chance(Word percent) { return percent != 0 && word() % 100 < percent; }

private:
    std::mt19937 engine_;
};

// With registers that start at random values, so that a missing reset shows.
std::unique_ptr<Adapter> make_adapter(Word seed);

Words run_protocol(const std::string& interface, Job& job);
Words run_core(Job& job);

}  // namespace bench
