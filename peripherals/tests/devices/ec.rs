use k256::elliptic_curve::{PrimeField, sec1::ToSec1Point};
use k256::{ProjectivePoint, Scalar};
use proptest::prelude::*;
use rvcost_isa_sim::{Command, Completion, Context, Coprocessor};
use rvcost_peripherals::{EcAccelerator, EcConfig};

use crate::host::{Host, MEMORY_BYTES, seeded};

const SET_OUTPUT: u32 = 0;
const MULTIPLY: u32 = 1;
const ADD: u32 = 2;
const STATUS: u32 = 3;

const NOT_ON_CURVE: u32 = 1;
const SCALAR_TOO_LARGE: u32 = 2;
const BAD_ADDRESS: u32 = 3;
const BAD_COMMAND: u32 = 4;

const FIRST: u32 = 0x100;
const SECOND: u32 = 0x200;
const OUTPUT: u32 = 0x300;

const G: ProjectivePoint = ProjectivePoint::GENERATOR;
const O: ProjectivePoint = ProjectivePoint::IDENTITY;
const ORDER: &str = "fffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141";

struct Bench {
    host: Host,
    unit: EcAccelerator,
}

impl Bench {
    fn new(config: &str) -> Self {
        let unit = EcAccelerator::new(&toml::from_str(config).unwrap()).unwrap();
        Self { host: Host::new(), unit }
    }

    fn command(&mut self, funct7: u32, rs1: u32, rs2: u32) -> Completion {
        self.unit.execute(&mut self.host, Command { word: funct7 << 25 | 0x700b, rs1, rs2 })
    }

    /// The result, or the status of a failure, which must leave the output as it was.
    fn run(&mut self, funct7: u32, first: &[u8], second: &[u8]) -> Result<Vec<u8>, u32> {
        for (address, bytes) in [(FIRST, first), (SECOND, second), (OUTPUT, &[0xee; 64])] {
            self.host.write(address, bytes).unwrap();
        }
        assert_eq!(self.command(SET_OUTPUT, OUTPUT, 0).value, 0);
        let completion = self.command(funct7, FIRST, SECOND);
        assert_eq!(completion, Completion::after(self.cycles() as u32, completion.value));
        let output = self.host.memory[OUTPUT as usize..][..64].to_vec();
        if completion.value == 0 {
            return Ok(output);
        }
        assert_eq!(output, [0xee; 64]);
        Err(completion.value)
    }

    fn cycles(&self) -> u64 {
        self.unit.last_cost().unwrap().cycles
    }
}

fn bytes(point: ProjectivePoint) -> Vec<u8> {
    let mut bytes = point.to_affine().to_sec1_point(false).as_bytes()[1..].to_vec();
    bytes.resize(64, 0);
    bytes
}

fn unhex(digits: &str) -> Vec<u8> {
    hex::decode(digits).unwrap()
}

fn scalar() -> impl Strategy<Value = Scalar> {
    any::<[u8; 32]>().prop_filter_map("too large", |k| Scalar::from_repr(k.into()).into_option())
}

#[test]
fn published_multiples_of_the_generator() {
    for (k, x, y) in [
        (
            "0000000000000000000000000000000000000000000000000000000000000003",
            "f9308a019258c31049344f85f89d5229b531c845836f99b08601f113bce036f9",
            "388f7b0f632de8140fe337e62a37f3566500a99934c2231b6cb9fd7584b8e672",
        ),
        (
            "aa5e28d6a97a2479a65527f7290311a3624d4cc0fa1578598ee3c2613bf99522",
            "34f9460f0e4f08393d192b3c5133a6ba099aa0ad9fd54ebccfacdfa239ff49c6",
            "0b71ea9bd730fd8923f6d25a7a91e7dd7728a960686cb5a901bb419e0f2ca232",
        ),
    ] {
        let product = Bench::new("").run(MULTIPLY, &unhex(k), &bytes(G));
        assert_eq!(product.map(hex::encode), Ok(format!("{x}{y}")));
    }
}

#[test]
fn special_products_are_right_and_take_the_usual_time() {
    let mut bench = Bench::new("");
    let [zero, one, two] = [0u32, 1, 2].map(Scalar::from);
    for (k, point) in [(zero, G), (one, G), (two, G), (-one, G), (zero, O), (-two, O)] {
        assert_eq!(bench.run(MULTIPLY, &k.to_bytes(), &bytes(point)), Ok(bytes(point * k)));
        assert_eq!(bench.cycles(), 385_103);
    }
}

#[test]
fn special_sums_are_right_and_take_the_usual_time() {
    let mut bench = Bench::new("");
    for (p, q) in [(G, G), (G, -G), (G, O), (O, G), (O, O), (G, G + G)] {
        assert_eq!(bench.run(ADD, &bytes(p), &bytes(q)), Ok(bytes(p + q)));
        assert_eq!(bench.cycles(), 21_503);
    }
}

#[test]
fn a_scalar_must_be_below_the_order() {
    for k in [unhex(ORDER), vec![0xff; 32]] {
        assert_eq!(Bench::new("").run(MULTIPLY, &k, &bytes(G)), Err(SCALAR_TOO_LARGE));
    }
}

#[test]
fn points_off_the_curve_are_refused_in_every_place() {
    // (1, √8) is on the curve, so (p + 1, √8) satisfies the equation without being reduced.
    let y = "4218f20ae6c646b363db68605822fb14264ca8d2587fdd6fbc750d587e76a7ee";
    let p = "fffffffffffffffffffffffffffffffffffffffffffffffffffffffefffffc2f";
    let p_plus_one = "fffffffffffffffffffffffffffffffffffffffffffffffffffffffefffffc30";
    let mut bench = Bench::new("");
    let reduced = unhex(&format!("{:064x}{y}", 1));
    assert_eq!(bench.run(ADD, &reduced, &bytes(O)), Ok(reduced));

    let mut flipped = bytes(G);
    flipped[63] ^= 1;
    let half_zero = format!("{:0128x}", 1);
    let others = [format!("{p_plus_one}{y}"), p.repeat(2), half_zero, "ff".repeat(64)];
    for bad in others.iter().map(|digits| unhex(digits)).chain([flipped]) {
        assert_eq!(bench.run(MULTIPLY, &[1; 32], &bad), Err(NOT_ON_CURVE));
        assert_eq!(bench.run(ADD, &bad, &bytes(G)), Err(NOT_ON_CURVE));
        assert_eq!(bench.run(ADD, &bytes(G), &bad), Err(NOT_ON_CURVE));
    }
}

#[test]
fn a_bad_address_or_command_sets_the_status() {
    let mut bench = Bench::new("");
    assert_eq!(bench.command(ADD, FIRST, SECOND).value, BAD_ADDRESS, "no output yet");
    for bad in [FIRST + 2, MEMORY_BYTES - 60, u32::MAX - 3] {
        for [output, p, q] in [[bad, FIRST, SECOND], [OUTPUT, bad, SECOND], [OUTPUT, FIRST, bad]] {
            bench.command(SET_OUTPUT, output, 0);
            assert_eq!(bench.command(ADD, p, q).value, BAD_ADDRESS);
            assert_eq!(bench.command(STATUS, 0, 0), Completion::after(1, BAD_ADDRESS));
        }
    }
    assert_eq!(bench.command(0x7f, 0, 0).value, BAD_COMMAND);
    let without_xs2 = Command { word: MULTIPLY << 25 | 0x600b, rs1: FIRST, rs2: 0 };
    assert_eq!(bench.unit.execute(&mut bench.host, without_xs2).value, BAD_COMMAND);
    assert_eq!(bench.run(ADD, &bytes(G), &bytes(O)), Ok(bytes(G)));
}

#[test]
fn the_result_may_replace_an_operand() {
    let mut bench = Bench::new("");
    bench.host.write(FIRST, &bytes(G)).unwrap();
    bench.command(SET_OUTPUT, FIRST, 0);
    bench.command(ADD, FIRST, FIRST);
    assert_eq!(bench.host.memory[FIRST as usize..][..64], bytes(G + G));
}

/// The manual's tables, worked out apart from the schedule.
#[test]
fn latency_is_the_manuals_formula() {
    // p - 2 has 256 bits, of which 249 are set.
    let (check, finish) = (5, 255 + 248 + 4);
    let multiply = (MULTIPLY, 32, check + 512 * 14 + finish, 1 + 512 * 19, 1 + 5);
    let add = (ADD, 64, 2 * check + 14 + finish, 2 + 19, 2 * 5);
    for (width, limbs, port) in [(8, 32, 8), (32, 8, 32), (64, 4, 32), (100, 3, 64), (256, 1, 256)]
    {
        let mut bench = Bench::new(&format!("multiplier_bits = {width}\nport_bits = {port}"));
        for (funct7, first_bytes, multiplications, additions, comparisons) in [multiply, add] {
            bench.run(funct7, &bytes(G), &bytes(G)).unwrap();
            let cost = bench.unit.last_cost().unwrap();
            let counts = (cost.multiplications, cost.additions, cost.comparisons);
            assert_eq!(counts, (multiplications, additions, comparisons));
            let memory = (first_bytes + 128) * 8 / port + 3 * 2;
            let field = multiplications * 2 * (limbs + 1) + additions * 2 + comparisons;
            assert_eq!((cost.memory_cycles, cost.cycles), (memory, 1 + memory + field * limbs));
        }
    }
}

#[test]
fn configurations() {
    assert_eq!(EcConfig::preset("medium"), Some(toml::from_str("curve = 'secp256k1'").unwrap()));
    assert!(EcConfig::preset_names().all(|name| EcConfig::preset(name).is_some()));
    assert!(toml::from_str::<EcConfig>("multiplier = 64").is_err());
    let error = EcAccelerator::new(&toml::from_str("multiplier_bits = 0").unwrap()).unwrap_err();
    let expected = "`multiplier_bits` cannot be 0\nhelp: set it to a value from 8 to 1024";
    assert_eq!(error.to_string(), expected);
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn results_are_those_of_k256(k in scalar(), p in scalar(), q in scalar()) {
        let (mut bench, p, q) = (Bench::new(""), G * p, G * q);
        prop_assert_eq!(bench.run(MULTIPLY, &k.to_bytes(), &bytes(p)), Ok(bytes(p * k)));
        prop_assert_eq!(bench.run(ADD, &bytes(p), &bytes(q)), Ok(bytes(p + q)));
    }
}
