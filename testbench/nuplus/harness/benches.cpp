// The benches of nu+: the mode is "core" or "unit:NAME".
#include "bench.h"

namespace bench {

std::map<std::string, std::unique_ptr<Unit> (*)()>& unit_models() {
    static std::map<std::string, std::unique_ptr<Unit> (*)()> models;
    return models;
}

std::unique_ptr<System> (*system_model)() = nullptr;

Words run(const std::string& mode, Job& job) {
    Words result = mode == "core" ? run_core(job) : run_unit(mode.substr(mode.find(':') + 1), job);
    close_linked_units();
    return result;
}

}  // namespace bench
