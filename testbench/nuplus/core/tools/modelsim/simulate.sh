#!/bin/bash
# Compiles the core for ModelSim and opens it.
set -e
cd "$(dirname "$0")"

vlib work
vlog -sv +define+SIMULATION "+incdir+../../hdl/include" \
"../../hdl/common/float_arithmetic.sv" \
"../../hdl/common/line_buffer.sv" \
"../../hdl/common/sync_fifo.sv" \
"../../hdl/common/thread_arbiter.sv" \
"../../hdl/core/barrier_core.sv" \
"../../hdl/core/branch_control.sv" \
"../../hdl/core/control_register.sv" \
"../../hdl/core/decode.sv" \
"../../hdl/core/fp_pipe.sv" \
"../../hdl/core/instruction_buffer.sv" \
"../../hdl/core/instruction_fetch.sv" \
"../../hdl/core/instruction_scheduler.sv" \
"../../hdl/core/int_pipe.sv" \
"../../hdl/core/load_store_unit.sv" \
"../../hdl/core/memory_port.sv" \
"../../hdl/core/nuplus_core.sv" \
"../../hdl/core/operand_fetch.sv" \
"../../hdl/core/rollback_handler.sv" \
"../../hdl/core/writeback.sv" \
"../../hdl/system/host_interface.sv" \
"../../hdl/system/nuplus_system.sv"

vsim "$@" nuplus_system
