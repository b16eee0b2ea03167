`ifndef USER_DEFINE_SV
`define USER_DEFINE_SV

// Hardware threads: a power of two, up to 32.
`define THREAD_NUMB 8

// Memory lines that the fetch stage and the load/store unit each keep: a power of two.
`define BUFFERED_LINES 256

`endif
