// Enters the model of templates/nuplus/bench/unit.sv under the name MODEL_NAME.
#include "bench.h"
#include "model.h"

namespace {

class UnitModel : public bench::Unit, Model {
    static_assert(sizeof top.inputs == sizeof(bench::UnitPorts), "ports.svh and bench.h disagree");

public:
    UnitModel() {
        bench::UnitPorts in_reset{};
        in_reset.reset_or_stop = 1;
        std::memcpy(top.inputs.data(), &in_reset, sizeof in_reset);
        power_up();
    }

    void settle(const bench::UnitPorts& inputs, bench::UnitPorts& outputs) override {
        std::memcpy(top.inputs.data(), &inputs, sizeof inputs);
        set_clock(false);
        std::memcpy(&outputs, top.outputs.data(), sizeof outputs);
    }

    void clock() override { set_clock(true); }
};

const bool entered = bench::unit_models()[MODEL_NAME] = []() -> std::unique_ptr<bench::Unit> {
    return std::make_unique<UnitModel>();
};

}  // namespace
