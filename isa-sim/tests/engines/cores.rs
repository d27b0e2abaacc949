//! The cores that programs run on.

use fastrand::Rng;
use rvcost_isa_sim::Core;

/// Every built-in core, then one of each kind of pipeline with random numbers, and more of the
/// kind that has tables. Each comes with what to call it in a failure.
pub fn all(rng: &mut Rng) -> Vec<(String, Core)> {
    let builtin = Core::builtin_names().map(|name| (name.into(), Core::builtin(name).unwrap()));
    let variants = ["two-stage", "four-stage", "scoreboard", "scoreboard"].map(|pipeline| {
        let text = variant(rng, pipeline);
        let core = Core::from_toml(&text).unwrap();
        (text, core)
    });
    builtin.chain(variants).collect()
}

fn variant(rng: &mut Rng, pipeline: &str) -> String {
    let misaligned = if rng.bool() { "split" } else { "trap" };
    let mut text = format!(
        "format = 1\nname = 'variant'\npipeline = '{pipeline}'\nmisaligned = '{misaligned}'\n"
    );
    let mut table = |name: &str, fields: &[(&str, &[u32])]| {
        // Any table may be absent.
        if rng.u8(..6) > 0 {
            let field = |&(key, values): &(&str, &[u32])| {
                format!("{key} = {}", rng.choice(values).unwrap())
            };
            let fields: Vec<_> = fields.iter().map(field).collect();
            text += &format!("{name} = {{ {} }}\n", fields.join(", "));
        }
    };
    table("mul", &[("latency", &[1, 2, 3, 6, 33]), ("high_latency", &[1, 4, 6, 34])]);
    table("div", &[("latency", &[1, 8, 35, 200])]);
    table("load", &[("latency", &[1, 1, 2]), ("use_penalty", &[0, 1, 1, 2])]);
    table("store", &[("latency", &[1, 1, 2])]);
    table("branch", &[("taken_latency", &[1, 1, 2]), ("penalty", &[1, 3, 3, 5])]);
    table("jump", &[("latency", &[1, 1, 2]), ("penalty", &[0, 0, 2])]);
    if pipeline == "scoreboard" {
        for cache in ["icache", "dcache"] {
            table(cache, &[("sets", &[2, 4, 16]), ("ways", &[1, 2, 4]), ("line_bytes", &[16, 64])]);
        }
        table(
            "predictor",
            &[("btb_entries", &[2, 5, 28]), ("bht_entries", &[8, 64]), ("ras_entries", &[0, 1, 6])],
        );
        table("memory", &[("latency", &[1, 3, 10, 40])]);
    }
    text
}
