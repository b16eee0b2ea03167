// The signals between the bench and its models, each in a word of its own: the structs of bench.h.
// All three interfaces are mapped onto one request and one response, so a core and an adapter are
// built apart, and editing a config leaves the core's build as it is.
typedef struct packed {
    logic [31:0] result_ready, commit_kill, commit_id, commit_valid, rs_valid, rs3, rs2, rs1, id, word, valid, reset;
} misoforge_request_t;

typedef struct packed {
    logic [31:0] waits, we, rd, id, data, result_valid, reads, writeback, accept, ready;
} misoforge_response_t;

// `strobes` is 0 for a read.
typedef struct packed {
    logic [31:0] strobes, data, address, valid;
} misoforge_access_t;

// An access is done in a cycle in which its `go` is set. `round` counts the times that inputs are applied.
typedef struct packed {
    logic [31:0] round, read1, read0, go1, go0, interrupt, reset;
    misoforge_response_t response;
} misoforge_inputs_t;

typedef struct packed {
    logic [31:0] halted;
    misoforge_access_t access1, access0;
    misoforge_request_t request;
} misoforge_outputs_t;
