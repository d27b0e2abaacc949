//! Ciphers and hashes built on the instructions, against the examples in their standards.

use rvcost_isa_sim::Engine;

use crate::support::asm::{i_type, r_type};
use crate::{Setup, finish, program};

/// What an instruction with rd = x10, rs1 = x11 and rs2 = x12 makes of two operands.
fn apply(word: u32, a: u32, b: u32) -> u32 {
    let mut machine = Setup { isa: "rv32i_zkn_zks", ..program(&[word]) }.machine(Engine::Step);
    machine.set_register(11, a);
    machine.set_register(12, b);
    assert_eq!(finish(|| machine.run(u64::MAX)), rvcost_isa_sim::Stop::Exit(0));
    machine.registers()[10]
}

fn binary(funct7: u32, a: u32, b: u32) -> u32 {
    apply(r_type(0x33, 0, funct7, [10, 11, 12]), a, b)
}

fn unary(funct12: i32, a: u32) -> u32 {
    apply(i_type(0x13, 1, 10, 11, funct12), a, 0)
}

const AES32ESI: u32 = 0x11;
const AES32ESMI: u32 = 0x13;
const AES32DSI: u32 = 0x15;
const AES32DSMI: u32 = 0x17;
const SM4ED: u32 = 0x18;
const SM4KS: u32 = 0x1a;

/// Runs an instruction once for each byte, which it takes from `source(byte)`.
fn each_byte(funct5: u32, start: u32, source: impl Fn(usize) -> u32) -> u32 {
    (0..4).fold(start, |sum, byte| binary((byte as u32) << 5 | funct5, sum, source(byte)))
}

fn words(block: u128) -> [u32; 4] {
    [96, 64, 32, 0].map(|at| (block >> at) as u32)
}

/// FIPS 197, appendix C.1.
#[test]
fn aes_128() {
    let [key, plain, cipher] = [
        0x0001_0203_0405_0607_0809_0a0b_0c0d_0e0f,
        0x0011_2233_4455_6677_8899_aabb_ccdd_eeff,
        0x69c4_e0d8_6a7b_0430_d8cd_b780_70b4_c55a,
    ]
    .map(|block| words(block).map(u32::swap_bytes));
    let mut keys = vec![key];
    for constant in [1, 2, 4, 8, 16, 32, 64, 128, 0x1b, 0x36] {
        let last = keys[keys.len() - 1];
        let mut sum = each_byte(AES32ESI, constant, |_| last[3].rotate_right(8));
        keys.push(last.map(|word| {
            sum ^= word;
            sum
        }));
    }
    let run = |block: [u32; 4], keys: &[[u32; 4]], [middle, last]: [u32; 2], stride: usize| {
        let first: [u32; 4] = std::array::from_fn(|at| block[at] ^ keys[0][at]);
        (1..=10).fold(first, |state, round| {
            let op = if round < 10 { middle } else { last };
            std::array::from_fn(|at| {
                each_byte(op, keys[round][at], |byte| state[(at + stride * byte) % 4])
            })
        })
    };
    assert_eq!(run(plain, &keys, [AES32ESMI, AES32ESI], 1), cipher);

    keys.reverse();
    for word in keys[1..10].as_flattened_mut() {
        let substituted = each_byte(AES32ESI, 0, |_| *word);
        *word = each_byte(AES32DSMI, 0, |_| substituted);
    }
    assert_eq!(run(cipher, &keys, [AES32DSMI, AES32DSI], 3), plain);
}

/// GB/T 32907, example 1.
#[test]
fn sm4() {
    let mut block = words(0x0123_4567_89ab_cdef_fedc_ba98_7654_3210);
    let mut key = words(
        0x0123_4567_89ab_cdef_fedc_ba98_7654_3210 ^ 0xa3b1_bac6_56aa_3350_677d_9197_b270_22dc,
    );
    let round = |op, [a, b, c, d]: [u32; 4], key| {
        let mixed = u32::swap_bytes(b ^ c ^ d ^ key);
        [b, c, d, each_byte(op, a.swap_bytes(), |_| mixed).swap_bytes()]
    };
    for at in 0..32 {
        let constant = u32::from_be_bytes([0, 1, 2, 3].map(|byte| ((4 * at + byte) * 7) as u8));
        key = round(SM4KS, key, constant);
        block = round(SM4ED, block, key[3]);
    }
    block.reverse();
    assert_eq!(block, words(0x681e_df34_d206_965e_86b3_e94f_536e_4246));
}

/// GB/T 32905, example 1: "abc".
#[test]
fn sm3() {
    let (p0, p1) = (|x| unary(0x108, x), |x| unary(0x109, x));
    let mut w = [&[0x6162_6380u32][..], &[0; 14], &[24]].concat();
    for j in 16..68 {
        let mixed = p1(w[j - 16] ^ w[j - 9] ^ w[j - 3].rotate_left(15));
        w.push(mixed ^ w[j - 13].rotate_left(7) ^ w[j - 6]);
    }
    let initial =
        [0x7380_166f_4914_b2b9_1724_42d7_da8a_0600, 0xa96f_30bc_1631_38aa_e38d_ee4d_b0fb_0e4e];
    let sum = |terms: &[u32]| terms.iter().fold(0, |sum: u32, &term| sum.wrapping_add(term));
    let state = (0..64).fold(initial.map(words), |[[a, b, c, d], [e, f, g, h]], j| {
        let (t, ff, gg) = match j {
            ..16 => (0x79cc_4519u32, a ^ b ^ c, e ^ f ^ g),
            _ => (0x7a87_9d8a, a & b | a & c | b & c, e & f | !e & g),
        };
        let ss1 = sum(&[a.rotate_left(12), e, t.rotate_left(j as u32)]).rotate_left(7);
        let tt1 = sum(&[ff, d, ss1 ^ a.rotate_left(12), w[j] ^ w[j + 4]]);
        [[tt1, a, b.rotate_left(9), c], [p0(sum(&[gg, h, ss1, w[j]])), e, f.rotate_left(19), g]]
    });
    let digest =
        [0x66c7_f0f4_62ee_edd9_d1f2_d46b_dc10_e4e2, 0x4167_c487_5cf2_f7a2_297d_a02b_8f4b_a8e0];
    assert_eq!(state, [0, 1].map(|half| words(digest[half] ^ initial[half])));
}

/// The first 64 bits of the fraction of a root of each prime, as SHA-2 defines its constants.
fn roots(degree: usize) -> impl Iterator<Item = u64> {
    // The whole part of a power of a number with 64 bits of fraction, in 16-bit limbs.
    let power = move |x: u128| {
        let mut limbs = vec![0; 4 * degree];
        limbs[0] = 1;
        let mut whole = 0;
        for _ in 0..degree {
            let mut carry = 0;
            for limb in &mut limbs {
                carry += *limb * x;
                (*limb, carry) = (carry & 0xffff, carry >> 16);
            }
            whole = whole * x + carry;
        }
        whole
    };
    (2..).filter(|&n| (2..n).all(|divisor| n % divisor != 0)).map(move |prime: u128| {
        let larger = |root: u128, bit: u32| Some(root | 1 << bit).filter(|&x| power(x) < prime);
        (0..68).rev().fold(0, |root, bit| larger(root, bit).unwrap_or(root)) as u64
    })
}

/// The digest of "abc" with words of `bits` bits, given the two sums and the two sigmas.
fn sha2(bits: u32, rounds: usize, functions: [&dyn Fn(u64) -> u64; 4]) -> String {
    let ([sum0, sum1, sig0, sig1], spare) = (functions, 64 - bits);
    let add = |terms: &[u64]| {
        terms.iter().fold(0, |sum: u64, &term| sum.wrapping_add(term)) & u64::MAX >> spare
    };
    let mut w = [&[0x6162_6380 << (bits - 32)][..], &[0; 14], &[24]].concat();
    for t in 16..rounds {
        w.push(add(&[sig1(w[t - 2]), w[t - 7], sig0(w[t - 15]), w[t - 16]]));
    }
    let initial: Vec<u64> = roots(2).take(8).map(|root| root >> spare).collect();
    let mut state: [u64; 8] = initial[..].try_into().unwrap();
    for (word, constant) in w.into_iter().zip(roots(3)) {
        let [a, b, c, d, e, f, g, h] = state;
        let t1 = add(&[h, sum1(e), e & f ^ !e & g, constant >> spare, word]);
        state = [add(&[t1, sum0(a), a & b ^ a & c ^ b & c]), a, b, c, add(&[d, t1]), e, f, g];
    }
    let digits = bits as usize / 4;
    let parts = [0, 1, 2, 3, 4, 5, 6, 7].map(|at| add(&[state[at], initial[at]]));
    parts.map(|part| format!("{part:0digits$x}")).concat()
}

/// NIST's one-block example for FIPS 180-4.
#[test]
fn sha_256() {
    let [a, b, c, d] = [0x100, 0x101, 0x102, 0x103].map(|op| move |x| unary(op, x as u32).into());
    let digest = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(sha2(32, 64, [&a, &b, &c, &d]), digest);
}

/// NIST's one-block example for FIPS 180-4.
#[test]
fn sha_512() {
    let [a, b, c, d] =
        [[0x28, 0x28], [0x29, 0x29], [0x2a, 0x2e], [0x2b, 0x2f]].map(|[low, high]| {
            move |x: u64| {
                let (lower, upper) = (x as u32, (x >> 32) as u32);
                u64::from(binary(high, upper, lower)) << 32 | u64::from(binary(low, lower, upper))
            }
        });
    let digest = "ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a\
                  2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f";
    assert_eq!(sha2(64, 80, [&a, &b, &c, &d]), digest);
}
