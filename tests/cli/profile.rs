//! `rvcost profile`. Expected values follow from the sources in `fixtures/profile`: on the `ideal`
//! core, an instruction takes one cycle.

use std::process::Command;

use insta::assert_snapshot;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Done, rvcost, rvcost_with};

const STACKS: &str = "../profile/stacks.elf --isa rv32imc_zicsr_zcmp --core ideal";
const SOFT: &str = "../profile/product-i.elf";
const HARD: &str = "../profile/product-im.elf";
const OVERLAY: &str = "../profile/overlay.elf --isa rv32ic --core ideal";
const MILLICODE: &str = "../profile/millicode.elf";

fn profile(line: &str) -> Done {
    rvcost(&format!("profile {line} --max-cycles 1000000"))
}

fn saved(line: &str) -> Value {
    profile(&format!("{line} --json -")).exits(0).json()
}

fn rows<'a>(report: &'a Value, view: &str) -> &'a [Value] {
    report["profile"][view].as_array().unwrap()
}

#[track_caller]
fn named<'a>(rows: &'a Value, name: &str) -> &'a Value {
    rows.as_array().unwrap().iter().find(|row| row["name"] == name).expect(name)
}

#[track_caller]
fn function<'a>(report: &'a Value, name: &str) -> &'a Value {
    named(&report["profile"]["functions"], name)
}

fn sum<'a>(numbers: impl Iterator<Item = &'a Value>) -> i64 {
    numbers.map(|number| number.as_i64().unwrap()).sum()
}

#[test]
fn every_way_into_a_function_keeps_the_stack_right() {
    for engine in ["step", "blocks", "jit"] {
        let folded = profile(&format!("{STACKS} --engine {engine} --folded -")).exits(0).stdout;
        let leaves: Vec<_> = folded.lines().filter(|line| line.contains("leaf")).collect();
        let expected = [
            "_start;catcher;leaf 2",
            "_start;first_task;leaf 6",
            "_start;hop;skip;leaf 4",
            "_start;interrupted;handler;leaf 2",
            "_start;interrupted;leaf 2",
            "_start;leaf 2",
            "_start;pusher;leaf 2",
            "_start;trapper;handler;leaf 2",
            "_start;trapper;leaf 2",
            "second_task;leaf 6",
        ];
        assert_eq!(leaves, expected, "{engine}");
    }
}

#[test]
fn recursion_counts_every_call_but_each_cycle_once() {
    let report = saved(&format!("{STACKS} --measure countdown --measure even --measure odd"));
    // A call is 8 instructions, the last of them 7. `even` is always 7.
    for (name, calls, own, all) in
        [("countdown", 5, 39, 39), ("even", 3, 21, 44), ("odd", 3, 23, 37)]
    {
        let row = function(&report, name);
        let figures = json!([row["calls"], row["self"]["cycles"], row["inclusive_cycles"]]);
        assert_eq!(figures, json!([calls, own, all]), "{name}");
        assert_eq!(named(&report["regions"], name)["cycles"], all);
    }
}

#[test]
fn every_view_adds_up_to_the_run() {
    for firmware in [SOFT, MILLICODE, &STACKS.replace("ideal", "ibex")] {
        let run = rvcost(&format!("run {firmware} --json -")).exits(0).json();
        for (by, view) in
            [("function", "functions"), ("line", "lines"), ("instruction", "addresses")]
        {
            let report = saved(&format!("{firmware} --by {by}"));
            let own = || rows(&report, view).iter().map(|row| &row["self"]);
            assert_eq!(run["cycles"], sum(own().map(|it| &it["cycles"])));
            assert_eq!(run["instructions"], sum(own().map(|it| &it["instructions"])));
            assert_eq!(run["cycles"], sum(rows(&report, "mix").iter().map(|it| &it["cycles"])));
            assert_eq!(run["causes"]["branch"], report["profile"]["causes"]["branch"]);
        }
    }
}

#[test]
fn the_software_multiply_is_charged_to_its_callers() {
    for firmware in [SOFT, MILLICODE] {
        let measured = "--measure often --measure seldom --measure __muldi3";
        let report = saved(&format!("{firmware} --core ideal {measured}"));
        for name in ["often", "seldom", "__muldi3"] {
            let region = named(&report["regions"], name);
            assert_eq!(function(&report, name)["inclusive_cycles"], region["cycles"], "{name}");
        }
        let multiply = function(&report, "__muldi3");
        let callers = ["often", "seldom"].map(|name| named(&multiply["callers"], name));
        assert_eq!(callers.map(|it| &it["calls"]), [10, 3]);
        assert_eq!(multiply["inclusive_cycles"], sum(callers.iter().map(|it| &it["cycles"])));
    }
    let tables = profile(&format!("{SOFT} --core ibex --callers __muldi3")).exits(0).stdout;
    assert_snapshot!("callers", tables);
    let folded = profile(&format!("{MILLICODE} --folded -")).stdout;
    let mut millicode = folded.lines().filter(|line| line.contains("__riscv_")).peekable();
    assert!(millicode.peek().is_some());
    assert!(millicode.all(|it| {
        it.split(';')
            .skip_while(|it| !it.starts_with("__riscv_"))
            .all(|it| it.starts_with("__riscv_"))
    }));
}

#[test]
fn inlined_functions_and_lines_carry_what_they_call() {
    let report = saved(&format!("{SOFT} --by line"));
    let square = function(&report, "square");
    assert_eq!((&square["inlined"], &square["calls"]), (&json!(true), &Value::Null));
    let called = &named(&function(&report, "__muldi3")["callers"], "often")["cycles"];
    assert_eq!(square["inclusive_cycles"], sum([called, &square["self"]["cycles"]].into_iter()));
    let line = |number: u32| rows(&report, "lines").iter().find(|it| it["line"] == number).unwrap();
    assert_eq!(line(8)["function"], "square");
    assert_eq!(line(13)["inclusive_cycles"], square["inclusive_cycles"]);
    profile(&format!("{SOFT} --folded -")).prints(&["main;often;square_[i];__muldi3 "]);
    profile(&format!("{SOFT} --no-inline --folded -")).prints(&["main;often;__muldi3 "]);
}

#[test]
fn a_stripped_twin_has_the_same_functions_by_address() {
    let (twin, stripped) = (saved(MILLICODE), saved("../profile/stripped.elf"));
    for name in ["main", "often", "seldom", "__muldi3"] {
        let figures = |row: &Value| json!([row["calls"], row["inclusive_cycles"]]);
        let expected = figures(function(&twin, name));
        let found = rows(&stripped, "functions").iter().find(|row| figures(row) == expected);
        assert!(found.expect(name)["name"].as_str().unwrap().starts_with("0x8000"));
    }
}

#[test]
fn a_region_or_a_function_narrows_the_profile() {
    for region in ["tails", "hop"] {
        let report = saved(&format!("{STACKS} --region {region}"));
        assert_eq!(report["profile"]["cycles"], named(&report["regions"], region)["cycles"]);
        assert_eq!(function(&report, "leaf")["calls"], 2);
        assert_eq!(function(&report, "hop")["inclusive_cycles"], 10);
    }
}

#[test]
fn a_trace_has_the_profile_of_a_direct_run_on_any_core() {
    let folder = TempDir::new().unwrap();
    let trace = folder.path().join("a.trace").display().to_string();
    rvcost(&format!("run {SOFT} --trace {trace}")).exits(0);
    for options in ["--by line", "--core ibex", "--region often"] {
        let replayed = rvcost(&format!("profile {trace} {options} --json -")).exits(0).json();
        let direct = saved(&format!("{SOFT} {options}"));
        for key in ["cycles", "functions", "lines", "mix"] {
            assert_eq!(replayed["profile"][key], direct["profile"][key], "{options}: {key}");
        }
    }
    rvcost(&format!("profile {trace} --isa rv32im")).refuses(&["--isa would change"]);
}

#[test]
fn another_party_can_be_profiled() {
    let peer = &rvcost("run network.toml --json -").json()["peers"][0];
    let report =
        profile(&format!("network.toml --party {} --json -", peer["party"].as_str().unwrap()));
    assert_eq!(report.json()["profile"]["cycles"], peer["cycles"]);
}

#[test]
fn a_flame_graph_is_the_same_every_time_and_names_are_text() {
    let draw = |engine| profile(&format!("{SOFT} --engine {engine} --flamegraph -")).exits(0);
    let svg = draw("step").prints(&["<svg", "<title>__muldi3 (", "<title>square [i] ("]);
    assert_eq!(svg.stdout, draw("blocks").stdout);
    let mut elf = std::fs::read(crate::support::fixtures().join(SOFT)).unwrap();
    let at = elf.windows(7).rposition(|it| it == b"seldom\0").unwrap();
    elf[at..at + 6].copy_from_slice(b"<b>&;\n");
    rvcost_with("profile --flamegraph -", "a.elf", elf)
        .prints(&["<title>&lt;b&gt;&amp;,\u{fffd} ("]);
}

#[test]
fn a_diff_shows_who_gained_and_who_is_gone() {
    let diff = saved(&format!("--diff {SOFT} {HARD}"));
    let gone = named(&diff["functions"], "__muldi3");
    assert_eq!((&gone["before"]["calls"], &gone["after"]), (&json!(13), &Value::Null));
    let total = |side: &str| diff[side]["cycles"].as_i64().unwrap();
    let changes = diff["functions"].as_array().unwrap().iter().map(|it| &it["self_change"]);
    assert_eq!(sum(changes), total("after") - total("before"));

    let again =
        rvcost_with(&format!("profile --json - --diff {SOFT}"), "a.json", saved(HARD).to_string());
    assert_eq!(again.exits(0).json(), diff);
    let cores = saved(&format!("--diff {SOFT} --core ideal,rocket"));
    assert_eq!(cores["before"]["cycles"], saved(SOFT)["instructions"]);
    assert_eq!(cores["after"]["cycles"], total("before"));
    profile(&format!("--diff ../profile/saved-v1.json {HARD}")).exits(0).prints(&["-30  gone"]);
}

#[test]
fn mistakes_are_refused_with_a_fix() {
    profile(&format!("{STACKS} --region tail")).refuses(&["did you mean `tails`"]);
    profile("network.toml --party nobody").refuses(&["no party `nobody`"]);
    profile(&format!("--diff {SOFT}")).refuses(&["two runs"]);
    profile(&format!("--diff {SOFT} --core ideal,ibex,rocket")).refuses(&["two sides"]);
    profile(&format!("{SOFT} --folded {SOFT}")).refuses(&["overwrite an input"]);
    profile(&format!("{SOFT} --callers oftn")).exits(125).says(&["did you mean `often`"]);
    let newer = r#"{"profile": {"version": 2}}"#;
    rvcost_with(&format!("profile --diff {SOFT}"), "a.json", newer).refuses(&["version is 2"]);
}

#[test]
#[ignore = "needs callgrind_annotate"]
fn callgrind_annotate_reads_the_same_figures() {
    for firmware in [STACKS, SOFT, MILLICODE] {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("callgrind.out");
        let report = saved(&format!("{firmware} --callgrind {}", path.display()));
        let mut reader = Command::new("callgrind_annotate");
        reader.args(["--inclusive=yes", "--threshold=100", "--auto=no", "--show=cycles"]);
        let read = Done::of(reader.arg(&path)).exits(0);
        assert_eq!(read.stderr, "");
        let cycles = |ending: &str| -> u64 {
            let line = read.stdout.lines().find(|line| line.ends_with(ending)).expect(ending);
            line.split_whitespace().next().unwrap().replace(',', "").parse().unwrap()
        };
        assert_eq!(report["cycles"], cycles("PROGRAM TOTALS"));
        for row in rows(&report, "functions").iter().filter(|row| row["inlined"] == false) {
            let name = row["name"].as_str().unwrap();
            assert_eq!(row["inclusive_cycles"], cycles(&format!(":{name}")), "{name}");
        }
    }
}

#[test]
fn a_function_in_focus_has_its_calls_on_each_engine() {
    for engine in ["step", "blocks", "jit-all"] {
        let program = "../../../benches/firmware/elf/measured_function.elf";
        let report = saved(&format!("{program} --region hot --stop-at hot:500 --engine {engine}"));
        assert_eq!(function(&report, "hot")["calls"], 500, "{engine}");
        let line = format!("{program} --region hot --engine {engine} --json -");
        let report = profile(&line).exits(124).json();
        let begun = function(&report, "hot")["calls"].as_u64().unwrap();
        assert!(begun.abs_diff(report["regions"][0]["calls"].as_u64().unwrap()) <= 1, "{engine}");
    }
}

#[test]
fn each_instruction_of_an_overlay_carries_its_own_callee() {
    for engine in ["step", "jit"] {
        let report = saved(&format!("{OVERLAY} --by instruction --engine {engine}"));
        let inclusive = |assembly: &str| -> Vec<_> {
            let all = rows(&report, "addresses").iter().filter(|row| row["assembly"] == assembly);
            all.filter_map(|row| row["inclusive_cycles"].as_u64()).collect()
        };
        let slot = ["jalr ra, 0(s1)", "addi a0, a0, 1", "jalr ra, 0(s2)"].map(inclusive);
        // Rows that tie are in the order of their bits.
        assert_eq!(slot, [vec![5, 2], vec![1], vec![4]], "{engine}");
    }
}
