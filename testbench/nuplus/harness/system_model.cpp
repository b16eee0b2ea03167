// Enters the model of a core's system top.
#include "bench.h"
#include "model.h"

namespace {

class SystemModel : public bench::System, Model {
public:
    SystemModel() {
        top.reset = true;
        power_up();
    }
    void cycle(const bench::SystemInputs& inputs, bench::SystemOutputs& outputs) override {
        top.reset = inputs.reset;
        top.item_valid_i = inputs.item_valid;
        top.item_data_i = inputs.item;
        top.item_avail_i = true;
        top.mem2nup_request_available = true;
        top.mem2nup_response_valid = inputs.response_valid;
        if (inputs.response_valid) {
            top.mem2nup_response_address = inputs.response_address;
            std::memcpy(top.mem2nup_response_data.data(), &inputs.response, sizeof inputs.response);
        }
        set_clock(false);
        outputs.item_ready = top.item_avail_o;
        outputs.read = top.nup2mem_request_read;
        outputs.write = top.nup2mem_request_write;
        outputs.address = top.nup2mem_request_address;
        if (outputs.write) {
            outputs.byte_mask = top.nup2mem_request_dirty_mask;
            std::memcpy(&outputs.data, top.nup2mem_request_data.data(), sizeof outputs.data);
        }
        set_clock(true);
    }
};

const bool entered = bench::system_model = []() -> std::unique_ptr<bench::System> {
    return std::make_unique<SystemModel>();
};

}  // namespace
