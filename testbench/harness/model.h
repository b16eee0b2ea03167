// A Verilated model, named by the macro MODEL, with its waveform if it was built for one.
#pragma once

#include <cstring>

#include "bench.h"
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
