//! `rocket`, within a tolerance.

use serde::Deserialize;

use crate::{ENGINES, data, percent_error, rows, run};

/// A row of `rocket/cycles.csv`.
#[derive(Deserialize)]
struct Window {
    kernel: String,
    march: String,
    instructions: u32,
    cycles: u32,
    cold_instructions: u32,
    checksum: String,
}

/// The words that the guest's `crt0.S` leaves behind: it reads the counters itself.
fn guest_counts(elf: &str, core: &str, engine: &str) -> [u32; 5] {
    let symbols = ["warm_cycles", "cold_cycles", "warm_instret", "cold_instret", "warm_checksum"];
    let mut options = vec!["--engine", engine];
    options.extend(symbols.iter().flat_map(|symbol| ["--get", symbol]));
    let report = run(elf, core, &options);
    symbols.map(|symbol| {
        let little_endian = report["symbols"][symbol].as_str().unwrap();
        u32::from_str_radix(little_endian, 16).unwrap().swap_bytes()
    })
}

/// With `--nocapture`, this prints the errors.
#[test]
fn rocket_is_within_1_percent_on_average_and_on_each_c_kernel() {
    let mut errors = Vec::new();
    for row in rows::<Window>("rocket/cycles.csv") {
        let name = format!("{}.{}", row.kernel, row.march);
        let elf = format!("rocket/elf/{name}.elf");
        let counts = ENGINES.map(|engine| guest_counts(&elf, "rocket", engine));
        assert!(counts.iter().all(|each| *each == counts[0]), "{name}: {ENGINES:?} {counts:?}");

        let [cycles, _, instructions, cold_instructions, checksum] = counts[0];
        assert_eq!(instructions, row.instructions, "{name}: warm instructions");
        assert_eq!(cold_instructions, row.cold_instructions, "{name}: cold instructions");
        assert_eq!(format!("{checksum:#010x}"), row.checksum, "{name}: checksum");

        let percent = percent_error(cycles.into(), row.cycles.into());
        let is_c = data(&format!("rocket/{}.c", row.kernel)).exists();
        if is_c || percent.abs() > 1.0 {
            println!("{name:40}{cycles:8}, RTL{:8}{percent:+8.2}%", row.cycles);
        }
        errors.push((percent.abs(), is_c));
    }

    let mean = errors.iter().map(|(error, _)| error).sum::<f64>() / errors.len() as f64;
    let c_errors = errors.iter().filter(|(_, is_c)| *is_c).map(|(error, _)| *error);
    let worst_c = c_errors.reduce(f64::max).expect("the data has C kernels");
    println!("{} programs: mean error {mean:.2}%, worst C kernel {worst_c:.2}%", errors.len());
    assert!(mean <= 1.0, "the mean error is {mean:.2}%");
    assert!(worst_c <= 1.0, "a C kernel is off by {worst_c:.2}%");
}

/// A row of `rust/cycles-rocket.csv`.
#[derive(Deserialize)]
struct WholeRun {
    elf: String,
    instructions: u64,
    cycles: u64,
}

#[test]
fn rocket_is_within_1_percent_on_each_rust_kernel() {
    let mut worst: f64 = 0.0;
    for row in rows::<WholeRun>("rust/cycles-rocket.csv") {
        for engine in ENGINES {
            let report = run(&format!("rust/elf/{}", row.elf), "rocket", &["--engine", engine]);
            assert_eq!(report["instructions"], row.instructions, "{} ({engine})", row.elf);
            let percent = percent_error(report["cycles"].as_u64().unwrap(), row.cycles);
            println!("{:30}{engine:8}RTL{:9}{percent:+8.2}%", row.elf, row.cycles);
            worst = worst.max(percent.abs());
        }
    }
    assert!(worst <= 1.0, "a Rust kernel is off by {worst:.2}%");
}
