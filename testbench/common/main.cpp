// bench MODE JOB RESULT [WAVE]. The file JOB may hold several jobs, each of which gets a new model.
#include <climits>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "harness.h"
#include "verilated.h"

namespace bench {

const char* wave_path = nullptr;

Word errors() { return Verilated::threadContextp()->errorCount(); }

}  // namespace bench

// Verilator's runtime asks for the time when the design prints it.
double sc_time_stamp() { return 0; }

int main(int argc, char** argv) {
    if (argc < 4) return 2;
    const std::string mode = argv[1];
    bench::wave_path = argv[4];

    VerilatedContext* context = Verilated::threadContextp();
    context->threads(1);
    context->fatalOnError(false);
    context->errorLimit(INT_MAX);
    context->traceEverOn(bench::wave_path != nullptr);

    bench::Words words(std::filesystem::file_size(argv[2]) / sizeof(bench::Word));
    std::ifstream(argv[2], std::ios::binary).read(reinterpret_cast<char*>(words.data()), words.size() * sizeof(bench::Word));
    bench::Job job(std::move(words));

    std::ofstream file(argv[3], std::ios::binary);
    while (!job.is_used_up()) {
        const bench::Words result = bench::run(mode, job);
        file.write(reinterpret_cast<const char*>(result.data()), result.size() * sizeof(bench::Word));
    }
    file.close();
    if (!file) std::perror(argv[3]);
    return file ? 0 : 2;
}
