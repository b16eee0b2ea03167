//! Published test vectors, computed on the simulated core with the examples' instructions.

use itertools::Itertools;

use crate::support::{Board, example, table};

/// The first 32 bits of the fraction of the `degree`-th root of each prime (FIPS 180-4, 4.2.2, 5.3.3).
fn prime_roots(degree: u32) -> impl Iterator<Item = u32> {
    let primes = (2u128..).filter(|number| (2..*number).all(|divisor| number % divisor != 0));
    primes.map(move |prime| {
        let with_bit = |root: u128, bit: u32| {
            root | u128::from((root | 1 << bit).pow(degree) <= prime << (32 * degree)) << bit
        };
        (0..36).rev().fold(0, with_bit) as u32
    })
}

fn sha256(board: &Board, message: &[u8]) -> String {
    let mut padded = [message, &[0x80]].concat();
    padded.resize((padded.len() + 8).next_multiple_of(64) - 8, 0);
    padded.extend((8 * message.len() as u64).to_be_bytes());

    // The state a to h is in s10 to s17, the schedule in s20 to s35, and the hash so far at `out`.
    let state = |name: usize, round: usize| format!("s{}", 10 + (name + 64 - round) % 8);
    let schedule = |round: usize| format!("s{}", 20 + round % 16);
    let mut code = format!(
        "li s1, initial\n load_v16i32 v1, 0(s1)\n store_v16i32 v1, 0(s50)\n li s51, message\n li s52, constants\n movei s53, {}\n block:\n",
        padded.len() / 64
    );
    code.extend((0..8).map(|name| format!("load32 {}, {}(s50)\n", state(name, 0), 4 * name)));
    for round in 0..64 {
        let w = schedule(round);
        code += &match round {
            ..16 => format!("load32 {w}, {}(s51)\n", 4 * round),
            _ => {
                let [w2, w7, w15] = [2, 7, 15].map(|back| schedule(round - back));
                format!(
                    "sigma0 s1, {w15}\n sigma1 s2, {w2}\n add {w}, {w}, {w7}\n add {w}, {w}, s1\n add {w}, {w}, s2\n"
                )
            }
        };
        let [a, b, c, d, e, f, g, h] = std::array::from_fn(|name| state(name, round));
        code += &format!(
            "load32 s1, {}(s52)\n big_sigma1 s2, {e}\n ch s3, {e}, {f}, {g}\n big_sigma0 s4, {a}\n maj s5, {a}, {b}, {c}\n",
            4 * round
        );
        code.extend([&w, "s1", "s2", "s3"].map(|term| format!("add {h}, {h}, {term}\n")));
        code += &format!("add {d}, {d}, {h}\n add {h}, {h}, s4\n add {h}, {h}, s5\n");
    }
    code.extend((0..8).map(|name| {
        format!(
            "load32 s1, {0}(s50)\n add s1, s1, {1}\n store32 s1, {0}(s50)\n",
            4 * name,
            state(name, 0)
        )
    }));
    code += "addi s51, s51, 64\n subi s53, s53, 1\n bnez s53, block\n";

    let words = padded
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_be_bytes(word));
    let data = table("initial", prime_roots(2).take(8))
        + &table("constants", prime_roots(3).take(64))
        + &table("message", words);
    board.run(&code, &data)[..8]
        .iter()
        .map(|word| format!("{word:08x}"))
        .join("")
}

/// NIST's examples for FIPS 180-4, of one block and of two.
#[test]
fn sha256_gives_the_published_digests() {
    let board = Board::new(&example("sha256"));
    assert_eq!(
        sha256(&board, b"abc"),
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    );
    assert_eq!(
        sha256(
            &board,
            b"abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq"
        ),
        "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1"
    );
}

/// RFC 8439, section 2.3.2.
#[test]
fn chacha20_gives_the_published_block() {
    let key = (0..8).map(|word| 0x0302_0100 + 0x0404_0404 * word);
    let constants = [0x6170_7865, 0x3320_646e, 0x7962_2d32, 0x6b20_6574];
    let input = constants
        .into_iter()
        .chain(key)
        .chain([1, 0x0900_0000, 0x4a00_0000, 0]);

    // The whole state is in v1. A step changes one row, using another that a shuffle brings into line.
    let step = |operation: &str, row: usize, other: usize| {
        format!(
            "movei s59, 0xffff\n shuffle v2, v1, v{}\n movei s59, {}\n {operation} v1, v1, v2\n",
            10 + other,
            0xf << (4 * row)
        )
    };
    let steps = [
        ("add", 0, 1),
        ("xorrot16", 3, 0),
        ("add", 2, 3),
        ("xorrot12", 1, 2),
        ("add", 0, 1),
        ("xorrot8", 3, 0),
        ("add", 2, 3),
        ("xorrot7", 1, 2),
    ];
    let columns = steps
        .map(|(operation, row, other)| step(operation, row, other))
        .concat()
        + "movei s59, 0xffff\n";
    let rows: String = (0..4)
        .map(|row| format!("addi v{}, v3, {}\n", 10 + row, 4 * row))
        .collect();
    let code = format!(
        "li s1, input\n load_v16i32 v0, 0(s1)\n load_v16i32 v3, 64(s1)\n {rows} move v1, v0\n movei s2, 10\n\
         round: {columns} diagonal v1, v1\n {columns} undiagonal v1, v1\n subi s2, s2, 1\n bnez s2, round\n\
         add v1, v1, v0\n store_v16i32 v1, 0(s50)"
    );
    let data = table("input", input) + &table("columns", (0..16).map(|lane| lane % 4));
    let block = [
        0xe4e7f110, 0x15593bd1, 0x1fdd0f50, 0xc47120a3, 0xc7f4d1c7, 0x0368c033, 0x9aaa2204,
        0x4e6cd4c3, 0x466482d2, 0x09aa9f07, 0x05d7c214, 0xa2028bd9, 0xd19c12b5, 0xb94e16de,
        0xe883d0cb, 0x4e3c50a2,
    ];
    assert_eq!(Board::new(&example("chacha20")).run(&code, &data), block);
}

/// The check value of CRC-32/ISO-HDLC, and the usual pangram.
#[test]
fn crc32_gives_the_published_check_values() {
    let board = Board::new(&example("crc32"));
    for (text, check) in [
        ("123456789", 0xcbf4_3926),
        ("The quick brown fox jumps over the lazy dog", 0x414f_a339),
    ] {
        let code = format!(
            "li s1, text\n movei s2, {}\n li s3, -1\n\
             next: load32 s4, 0(s1)\n crc32_byte s3, s3, s4\n addi s1, s1, 4\n subi s2, s2, 1\n bnez s2, next\n\
             not s3, s3\n store32 s3, 0(s50)",
            text.len()
        );
        assert_eq!(
            board.run(&code, &table("text", text.bytes().map(u32::from)))[0],
            check
        );
    }
}

/// AES-128 with its key expansion. The block is in s10 to s13, and the round key in s20 to s23.
fn aes(board: &Board, key: u128, block: u128) -> u128 {
    let mut code = String::from("li s51, input\n");
    code.extend((0..4).map(|column| {
        let (own, key, offset) = (10 + column, 20 + column, 4 * column);
        format!(
            "load32 s{key}, {offset}(s51)\n load32 s{own}, {}(s51)\n xor s{own}, s{own}, s{key}\n",
            16 + offset
        )
    }));
    for constant in [1, 2, 4, 8, 0x10, 0x20, 0x40, 0x80, 0x1b, 0x36] {
        code += &format!(
            "aes_last s1, s23, s23, s23, s23\n shri s2, s1, 8\n shli s1, s1, 24\n or s1, s1, s2
             xori s1, s1, {constant}\n xor s20, s20, s1\n xor s21, s21, s20\n xor s22, s22, s21
             xor s23, s23, s22\n"
        );
        let name = if constant == 0x36 {
            "aes_last"
        } else {
            "aes_round"
        };
        code.extend((0..4).map(|column| {
            let sources = (0..4).map(|next| format!("s{}", 10 + (column + next) % 4));
            format!("{name} s3{column}, {}\n", sources.format(", "))
        }));
        code.extend((0..4).map(|column| format!("xor s1{column}, s3{column}, s2{column}\n")));
    }
    code.extend((0..4).map(|column| format!("store32 s1{column}, {}(s50)\n", 4 * column)));
    let bytes = [key.to_be_bytes(), block.to_be_bytes()].concat();
    let words = bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word));
    let columns = board.run(&code, &table("input", words));
    let append = |block, column: &u32| block << 32 | u128::from(column.swap_bytes());
    columns[..4].iter().fold(0, append)
}

#[test]
fn aes_gives_the_vectors_of_fips_197() {
    let board = Board::new(&example("aes"));
    // Appendices B and C.1.
    for (key, block, encrypted) in [
        (
            0x2b7e1516_28aed2a6_abf71588_09cf4f3c,
            0x3243f6a8_885a308d_313198a2_e0370734,
            0x3925841d_02dc09fb_dc118597_196a0b32,
        ),
        (
            0x00010203_04050607_08090a0b_0c0d0e0f,
            0x00112233_44556677_8899aabb_ccddeeff,
            0x69c4e0d8_6a7b0430_d8cdb780_70b4c55a,
        ),
    ] {
        assert_eq!(aes(&board, key, block), encrypted);
    }
}
