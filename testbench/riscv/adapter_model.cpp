// Enters the model of templates/riscv/bench/adapter.sv.
#include "circuit.h"

static const bool entered = CircuitModel<bench::Request, bench::Response>::enter();
