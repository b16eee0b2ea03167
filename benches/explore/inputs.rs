//! Large blocks of the shapes that make a search exponential, as LLVM IR.

use std::fmt::Write;

/// One block, built a value at a time.
struct Block {
    text: String,
    values: usize,
}

impl Block {
    fn new() -> Self {
        Self {
            text: "target datalayout = \"e-p:32:32\"\ndefine void @f(ptr %p) {\n".into(),
            values: 0,
        }
    }

    fn value(&mut self, instruction: String) -> String {
        self.values += 1;
        writeln!(self.text, "%v{} = {instruction}", self.values).unwrap();
        format!("%v{}", self.values)
    }

    fn load(&mut self) -> String {
        self.value("load volatile i32, ptr %p".into())
    }

    fn op(&mut self, name: &str, x: &str, y: impl std::fmt::Display) -> String {
        self.value(format!("{name} i32 {x}, {y}"))
    }

    fn chain(&mut self, name: &str, values: &[&String]) -> String {
        values[1..].iter().fold(values[0].clone(), |so_far, next| {
            self.op(name, &so_far, next)
        })
    }

    /// Two rotations and a third one or a shift, combined.
    fn sigma(&mut self, x: &str, counts: [u32; 3], shifts: bool) -> String {
        let mut rotate = |count: u32| {
            self.value(format!(
                "call i32 @llvm.fshr.i32(i32 {x}, i32 {x}, i32 {count})"
            ))
        };
        let [first, second] = [counts[0], counts[1]].map(&mut rotate);
        let third = if shifts {
            self.op("lshr", x, counts[2])
        } else {
            rotate(counts[2])
        };
        self.chain("xor", &[&first, &second, &third])
    }

    fn finish(mut self, results: &[String]) -> String {
        results
            .iter()
            .for_each(|result| writeln!(self.text, "store volatile i32 {result}, ptr %p").unwrap());
        self.text + "ret void\n}\ndeclare i32 @llvm.fshr.i32(i32, i32, i32)\n"
    }
}

/// SHA-256's schedule and rounds, unrolled, with a constant of its own in each round.
pub fn sha256(rounds: usize) -> String {
    let mut block = Block::new();
    let mut state: Vec<String> = (0..8).map(|_| block.load()).collect();
    let mut words: Vec<String> = (0..16).map(|_| block.load()).collect();
    for round in 0..rounds {
        if round >= 16 {
            let (low, high) = (
                block.sigma(&words[round - 15], [7, 18, 3], true),
                block.sigma(&words[round - 2], [17, 19, 10], true),
            );
            words.push(block.chain("add", &[&words[round - 16], &low, &words[round - 7], &high]));
        }
        let [a, b, c, d, e, f, g, h] = &state[..] else {
            unreachable!("the state has eight words")
        };
        let (not_e, constant) = (
            block.op("xor", e, -1),
            (round as u32 + 1).wrapping_mul(0x9e37_79b9).to_string(),
        );
        let products =
            [(e, f), (&not_e, g), (a, b), (a, c), (b, c)].map(|(x, y)| block.op("and", x, y));
        let choice = block.chain("xor", &[&products[0], &products[1]]);
        let majority = block.chain("xor", &[&products[2], &products[3], &products[4]]);
        let (sigma0, sigma1) = (
            block.sigma(a, [2, 13, 22], false),
            block.sigma(e, [6, 11, 25], false),
        );
        let sum = block.chain("add", &[h, &sigma1, &choice, &constant, &words[round]]);
        (state[3], state[7]) = (
            block.op("add", d, &sum),
            block.chain("add", &[&sum, &sigma0, &majority]),
        );
        state.rotate_right(1);
    }
    block.finish(&state)
}

/// A balanced tree over `words` loads, its levels adding and xoring in turn.
pub fn reduction(words: usize) -> String {
    let mut block = Block::new();
    let mut level: Vec<String> = (0..words).map(|_| block.load()).collect();
    for name in ["add", "xor"]
        .iter()
        .cycle()
        .take(words.next_power_of_two().ilog2() as usize)
    {
        level = level
            .chunks(2)
            .map(|pair| block.chain(name, &pair.iter().collect::<Vec<_>>()))
            .collect();
    }
    block.finish(&level)
}

/// Steps of a bitwise CRC on one word, so that every run of them is a cone of one input.
pub fn chain(steps: usize) -> String {
    let mut block = Block::new();
    let mut crc = block.load();
    for _ in 0..steps {
        let (bit, rest) = (block.op("and", &crc, 1), block.op("lshr", &crc, 1));
        let feedback = block.op("mul", &bit, 0xedb8_8320_u32);
        crc = block.op("xor", &rest, feedback);
    }
    block.finish(&[crc])
}
