// Enters the model MODEL, whose ports are `clk`, `inputs` and `outputs`, as a Circuit.
#pragma once

#include "bench.h"
#include "model.h"

namespace {

template <class Inputs, class Outputs>
class CircuitModel : public bench::Circuit<Inputs, Outputs>, Model {
    static_assert(sizeof top.inputs == sizeof(Inputs) && sizeof top.outputs == sizeof(Outputs), "link.svh and bench.h disagree");

public:
    // The reset starts low, since a core that gates its clock needs its edge.
    CircuitModel() {
        std::memset(top.inputs.data(), 0, sizeof(Inputs));
        power_up();
    }

    void settle(const Inputs& inputs, Outputs& outputs) override {
        std::memcpy(top.inputs.data(), &inputs, sizeof inputs);
        // A waveform gets one step for each half of a cycle, however often the inputs change in it.
        top.clk = false;
        top.eval();
        std::memcpy(&outputs, top.outputs.data(), sizeof outputs);
    }

    void clock(Outputs& outputs) override {
        if (VM_TRACE) set_clock(false);
        set_clock(true);
        std::memcpy(&outputs, top.outputs.data(), sizeof outputs);
    }

    static bool enter() {
        using Base = bench::Circuit<Inputs, Outputs>;
        return Base::make = []() -> std::unique_ptr<Base> { return std::make_unique<CircuitModel>(); };
    }
};

}  // namespace
