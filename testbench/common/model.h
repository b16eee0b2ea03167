// A Verilated model, named by the macro MODEL, with its waveform if it was built for one.
#pragma once

#include <cstring>

#include "harness.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

namespace {

class Model {
protected:
#if VM_TRACE
    Model() {
        top.trace(&wave_, 99);
        wave_.open(bench::wave_path);
    }
    ~Model() { wave_.close(); }
#endif

    // Runs the `initial` blocks. No assertion holds yet, since no register has been reset.
    void power_up() {
        VerilatedContext* context = Verilated::threadContextp();
        const bool asserting = context->assertOn();
        context->assertOn(false);
        top.clk = false;
        top.eval();
        context->assertOn(asserting);
    }

    void set_clock(bool level) {
        top.clk = level;
        top.eval();
#if VM_TRACE
        wave_.dump(half_cycles_++ * 5000);
#endif
    }

    MODEL top;

private:
#if VM_TRACE
    VerilatedVcdC wave_;
    uint64_t half_cycles_ = 0;
#endif
};

}  // namespace
