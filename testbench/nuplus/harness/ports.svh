`ifndef MISOFORGE_PORTS_SVH
`define MISOFORGE_PORTS_SVH

// A unit's inputs or outputs as whole words: UnitPorts in bench.h, last member first.
typedef struct packed {
    bit [511:0] b;
    bit [511:0] a_or_result;
    // In the core, the decoded instruction. The unit bench gives `fields` and `tag` instead.
    bit [255:0] instruction;
    bit [31:0]  fields;
    bit [31:0]  tag;
    bit [31:0]  mask;
    bit [31:0]  reset_or_stop;
    bit [31:0]  valid;
} misoforge_ports_t;

`endif
