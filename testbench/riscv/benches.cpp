// The benches of RISC-V: the mode is "core", or the name of an interface.
#include "bench.h"
#include "verilated.h"

namespace bench {

std::unique_ptr<Adapter> make_adapter(Word seed) {
    VerilatedContext* context = Verilated::threadContextp();
    context->randSeed(seed % 0x7ffffffe + 1);
    context->randReset(2);
    std::unique_ptr<Adapter> adapter = Adapter::make();
    context->randReset(0);
    return adapter;
}

Words run(const std::string& mode, Job& job) { return mode == "core" ? run_core(job) : run_protocol(mode, job); }

}  // namespace bench
