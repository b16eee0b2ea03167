// Enters the model of templates/riscv/bench/core.sv.
#include "circuit.h"

static const bool entered = CircuitModel<bench::CoreInputs, bench::CoreOutputs>::enter();
