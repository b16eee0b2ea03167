// What every bench builds on. A job and its result are files of 32-bit words; the Rust side writes
// the one, reads the other, and does all the checking.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bench {

using Word = uint32_t;
using Words = std::vector<Word>;

// Where a model built with tracing writes its waveform.
extern const char* wave_path;

// How many times the design has called $error or $fatal.
Word errors();

class Job {
public:
    explicit Job(Words words) : words_(std::move(words)) {}
    Word next() { return words_.at(position_++); }
    bool is_used_up() const { return position_ == words_.size(); }
    // A count, and then that many words.
    Words list() {
        Words list(next());
        for (Word& word : list) word = next();
        return list;
    }

private:
    Words words_;
    size_t position_ = 0;
};

// Adds a count, and then that many words.
inline void append(Words& result, const Words& list) {
    result.push_back(list.size());
    result.insert(result.end(), list.begin(), list.end());
}

// Why a run ended: Ending in src/sim/job.rs.
enum Ending : Word { DESIGN_ERROR, FINISHED, STUCK, OUT_OF_CYCLES };

// Runs the next job on the bench that `mode` names. Each family of cores defines it.
Words run(const std::string& mode, Job& job);

}  // namespace bench
