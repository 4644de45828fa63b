//! The command line, as a user meets it. No test depends on how fast anything ran.

mod common;

use std::fs;
use std::process::Stdio;
use std::sync::LazyLock;

use serde_json::{Value, json};

use self::common::{Folder, Measured, column};

static SWEEP: LazyLock<Measured> = LazyLock::new(|| {
    Measured::new(
        "--quick --shape 96x64 --format F32,fp16,q4_0 --batch 1,8 --seed 7 --label bench-3",
    )
});

#[test]
fn the_record_has_the_keys_of_the_contract() {
    let record = SWEEP.record();
    let keys = [
        ("/machine", "cpu cores caches"),
        (
            "/roofs/0",
            "device threads isa memory_bytes_per_second flops_per_second/f32 ceilings spread",
        ),
        (
            "/points/0",
            "roofs source kernel format shape cache batch flops bytes seconds efficiency bound samples",
        ),
        (
            "/findings",
            "batching/0/free_batch batching/0/predicted_knee batching/0/measured_knee disturbances",
        ),
    ];
    for (parent, keys) in keys {
        for key in keys.split(' ') {
            assert!(record.pointer(&format!("{parent}/{key}")).is_some(), "{parent}/{key}");
        }
    }
    let settings = ["schema", "command", "label", "seed", "quick"].map(|key| &record[key]);
    assert_eq!(json!(settings), json!([1, "sweep", "bench-3", 7, true]));
    assert_eq!(record["roofs"][0]["threads"], record["machine"]["cores"]);
}

#[test]
fn every_point_counts_its_operations_and_compulsory_bytes() {
    let record = SWEEP.record();
    let points = record["points"].as_array().unwrap();
    // Three formats for matmul and matvec and one for matrixmultiply, at two batches.
    assert_eq!(points.len(), 14);
    assert_eq!(SWEEP.files[0].lines().count(), 1 + 14);
    for point in points {
        let batch = point["batch"].as_u64().unwrap();
        let row_bytes = match point["format"].as_str().unwrap() {
            "f32" => 256,
            "f16" => 128,
            _ => 36,
        };
        let passes = if point["kernel"] == "matvec" { batch } else { 1 };
        assert_eq!(point["flops"], 2 * batch * 96 * 64, "{point}");
        assert_eq!(point["bytes"], passes * 96 * row_bytes + batch * 4 * (96 + 64), "{point}");
        let labels = ["shape", "cache", "source"].map(|key| &point[key]);
        assert_eq!(labels, ["96x64", "cold", "measured"]);
    }
}

#[test]
fn report_draws_the_same_text_and_files_again() {
    SWEEP.assert_report_draws_it_again();
}

#[test]
fn verbose_adds_every_point_and_is_a_flag_of_every_command() {
    let text = Folder::with_record(SWEEP.record_text()).run("report saved.json -v");
    assert!(text.contains("Every point") && !SWEEP.says("Every point"), "{text}");
    for command in " sweep roofs attention decode serve predict place report".split(' ') {
        assert!(
            Folder::new().run(&format!("{command} --help")).contains("-v, --verbose"),
            "{command}"
        );
    }
}

#[test]
fn report_restores_the_drawings_beside_their_own_record() {
    let folder = Folder::with_record(SWEEP.record_text());
    folder.run("report saved.json --out run");
    fs::remove_file(folder.path("run/roofline.svg")).unwrap();
    folder.run("report run --out run");
    assert_eq!(folder.files_of("run"), SWEEP.files);
}

#[test]
fn no_run_goes_over_an_earlier_one() {
    let folder = Folder::with_record(SWEEP.record_text());
    folder.run("report saved.json --out first");
    for args in ["--quick", "roofs --quick", "report saved.json --label other"] {
        folder.refuses(&format!("{args} --out first"), 2, "already holds a run.json");
    }
    assert_eq!(folder.files_of("first"), SWEEP.files);

    (0..3).for_each(|_| drop(folder.run("report saved.json")));
    assert_eq!(folder.list("reports").len(), 3);
}

#[test]
fn roofs_adds_the_lower_ceilings_and_the_landmark() {
    let folder = Folder::new();
    let record = folder.record("roofs --quick --threads 2 --out deep/er");
    let ceilings = column(&record["roofs"][0]["ceilings"], "name");
    for name in ["DRAM, 1 thread", "f32, 1 thread", "f32, no SIMD"] {
        assert!(ceilings.as_array().unwrap().contains(&json!(name)), "{ceilings}");
    }
    assert_eq!(column(&record["points"], "kernel"), json!(["vector add"]));
    let landmark = &record["points"][0];
    assert_eq!(landmark["bytes"], 12 * landmark["flops"].as_u64().unwrap());
    assert_eq!(folder.record("report deep/er"), record);
}

#[test]
fn hot_points_are_held_against_a_ceiling_of_their_own_thread_count() {
    let record = Folder::new().record(
        "sweep --quick --cache hot --threads 1,3 --isa portable --shape 96x128 --format f32 \
         --kernel matmul,naive --batch 3",
    );
    assert_eq!(column(&record["roofs"], "threads"), json!([1, 3]));
    assert_eq!(column(&record["roofs"], "isa"), json!(["portable", "portable"]));
    assert_eq!(column(&record["points"], "roofs"), json!([0, 0, 1, 1]));
    assert_eq!(column(&record["points"], "cache"), json!(vec!["hot"; 4]));
    assert_eq!(column(&record["points"], "ceiling"), json!(vec![0; 4]));
    assert_eq!(record["roofs"][1]["ceilings"][0]["working_set_bytes"], 96 * 128 * 4);
}

#[test]
fn bad_usage_exits_2() {
    let foreign_isa = if cfg!(target_arch = "aarch64") { "--isa avx2" } else { "--isa neon" };
    let cases = [
        ("--shape 0x64", "from 1 to"),
        ("--shape 64", "such as 4096x4096"),
        ("--shape -1x64", "such as 4096x4096"),
        ("--shape 99999999999999999999x64", "from 1 to"),
        ("--batch 0", "a batch must be from 1"),
        ("--batch 65537", "a batch must be from 1"),
        ("--batch -1", "not a whole number"),
        ("--batch 1,,2", "not a whole number"),
        ("--batch 8-1", "does not rise"),
        ("--batch 99999999999999999999", "too large"),
        ("--batch 1-2000", "at most 1024 values"),
        ("--batch 1-1000 --format all", "shorten a list"),
        ("--format q3", "choose from f32, f16, bf16, q8_0, q4_0"),
        ("--kernel blas", "choose from matmul"),
        ("--kernel naive --format f16", "nothing to run"),
        ("--cache warm", "cold or hot"),
        ("--threads 0", "threads must be from 1"),
        ("roofs --threads 1025", "threads must be from 1"),
        ("roofs --threads 1-65", "thread counts"),
        ("--isa sse", "choose from auto"),
        (foreign_isa, "this CPU has no"),
        ("--seed x", "--seed"),
        ("--fast", "--fast"),
        ("swep", "sweep"),
        ("report", "<RUN>"),
    ];
    for (args, cause) in cases {
        Folder::new().refuses(args, 2, cause);
    }
}

#[test]
fn a_job_that_cannot_run_exits_1() {
    let folder = Folder::with_record("");
    folder.refuses("--shape 4000000x4000000 --out run", 1, "use a smaller shape");
    folder.refuses("--out saved.json", 1, "cannot be written");
    folder.refuses("--out saved.json/run", 1, "cannot be written");
    folder.refuses("report absent.json", 1, "absent.json: cannot be read");
    Folder::new().refuses("report .", 1, "run.json: cannot be read");
}

#[test]
fn a_damaged_foreign_or_newer_record_is_refused() {
    let edited = |pointer: &str, value: Value| {
        let mut record = SWEEP.record();
        *record.pointer_mut(pointer).unwrap() = value;
        record.to_string().into_bytes()
    };
    let cases = [
        (vec![], "is not a run.json"),
        (b"{}".to_vec(), "is not a run.json"),
        (SWEEP.record_text().as_bytes()[..500].to_vec(), "is not a run.json"),
        (vec![0x80; 16], "cannot be read"),
        (edited("/points/0/format", json!("q3")), "is not a run.json"),
        (edited("/schema", json!(2)), "upgrade ridgewalk"),
        (edited("/roofs", json!([])), "is damaged: roofs"),
        (edited("/roofs/0/memory_bytes_per_second", json!(0)), "is damaged: roofs[0]"),
        (edited("/points/1/roofs", json!(9)), "is damaged: points[1]"),
        (edited("/points/1/ceiling", json!(9)), "is damaged: points[1]"),
        (edited("/points/2/seconds", json!(-1)), "is damaged: points[2]"),
        (edited("/findings/speed_ups/0/point", json!(99)), "is damaged: findings"),
    ];
    for (contents, cause) in cases {
        Folder::with_record(contents).refuses("report saved.json", 1, cause);
    }
}

#[test]
fn a_record_that_a_windows_shell_has_re_encoded_still_reads() {
    let text = format!("\u{feff}{}", SWEEP.record_text().replace('\n', "\r\n"));
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for contents in [text.into_bytes(), utf16] {
        assert_eq!(Folder::with_record(contents).run("report saved.json"), SWEEP.text);
    }
}

#[test]
fn a_closed_pipe_is_no_failure_and_the_files_are_saved() {
    let folder = Folder::with_record(SWEEP.record_text());
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    let mut command = folder.command("report saved.json --out run");
    assert!(command.stdout(closed()).stderr(closed()).status().unwrap().success());
    assert_eq!(folder.files_of("run"), SWEEP.files);
}

#[test]
fn runs_that_save_at_the_same_moment_are_all_kept() {
    for out in ["", "--out shared"] {
        let folder = Folder::with_record(SWEEP.record_text());
        let start = |label| {
            let mut command = folder.command(&format!("report saved.json --label {label} {out}"));
            command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
        };
        let runs: Vec<_> = (0..6).map(start).collect();
        // One that starts after another has saved in its --out is refused before it does any work.
        let codes: Vec<_> = runs.into_iter().map(|mut run| run.wait().unwrap().code()).collect();
        assert!(codes.iter().all(|&code| code == Some(0) || code == Some(2) && !out.is_empty()));
        let files = walkdir::WalkDir::new(folder.path(".")).into_iter().flatten();
        let saved = files.filter(|file| file.file_name() == "run.json").count();
        assert_eq!(saved, codes.iter().filter(|&&code| code == Some(0)).count());
    }
}

#[cfg(unix)]
#[test]
fn with_no_room_for_any_file_the_record_is_printed() {
    let folder = Folder::with_record(SWEEP.record_text());
    let script = "trap '' XFSZ; ulimit -f 1; exec \"$0\" report saved.json --out run";
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_ridgewalk")]).current_dir(folder.path("."));
    let output = shell.output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("run: cannot be written"));
    assert!(String::from_utf8(output.stdout).unwrap().ends_with(SWEEP.record_text()));
    assert!(folder.list("run").is_empty());
}

#[test]
fn completions_know_the_commands_the_flags_and_their_names() {
    for shell in ["bash", "zsh", "Fish"] {
        let script = Folder::new().run(&format!("completions {shell}"));
        for word in ["predict", "kv-format", "q4_0", "continuous", "rtx-4090", "avx512"] {
            assert!(script.contains(word), "{shell} lacks {word}");
        }
    }
}

#[test]
fn every_help_has_examples() {
    for command in " sweep roofs attention decode serve predict place report completions".split(' ')
    {
        assert!(Folder::new().run(&format!("{command} --help")).contains("Examples:"), "{command}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn open_warns_only_where_the_desktop_has_no_launcher() {
    let folder = Folder::with_record(SWEEP.record_text());
    let report = |out: &str| {
        let mut command = folder.command(&format!("report saved.json --open --out {out}"));
        let output = command.env("PATH", folder.path(".")).output().unwrap();
        assert!(output.status.success() && folder.path(out).join("report.html").exists());
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(report("alone").contains("no browser could be started"));

    std::os::unix::fs::symlink("/bin/true", folder.path("xdg-open")).unwrap();
    assert!(!report("opened").contains("warning"));
}

#[test]
fn help_says_that_a_batch_is_sequences() {
    assert!(Folder::new().run("sweep --help").contains("sequences"));
}
