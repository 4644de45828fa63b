use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::format::Encoding;
use crate::units::Seconds;

const KERNELS: &str =
    "name,flops,bytes,seconds\ngemm,2500000,1200,0.25\n\"copy, 2\",0,64000,0.001\n";

fn engine(text: &str) -> Vec<EngineTest> {
    let Ok(Measurements::Engine(tests)) = parse(text) else { panic!("{:?}", parse(text)) };
    tests.into_iter().map(|test| EngineTest { place: String::new(), ..test }).collect()
}

/// A row of llama-bench with these changes.
fn bench(changes: Value) -> Value {
    let mut row = json!({"cpu_info": "Made, Up", "gpu_info": "", "backends": "CPU", "n_threads": 4,
        "model_type": "llama 1B Q4_0", "model_size": 1000, "model_n_params": 2000, "n_batch": 64,
        "n_ubatch": 512, "type_k": "q5_1", "type_v": "f16", "n_gpu_layers": 99, "n_prompt": 0,
        "n_gen": 8, "n_depth": 100, "avg_ns": 250_000_000});
    row.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    row
}

#[test]
fn kernels_read_alike_however_a_spreadsheet_saves_them() {
    let read = |text: &str| match parse(text) {
        Ok(Measurements::Kernels(rows)) => {
            rows.into_iter().map(|it| (it.name, it.cost.flops.0, it.cost.bytes.0, it.seconds.0))
        }
        other => panic!("{text}: {other:?}"),
    };
    let expected =
        [("gemm".to_owned(), 2_500_000, 1200, 0.25), ("copy, 2".into(), 0, 64_000, 0.001)];
    for text in [
        KERNELS,
        &KERNELS.replace('\n', "\r"),
        "sep=;\r\nMy runs;;;\r\n;;;\r\nName;FLOPs;Bytes;Seconds\r\ngemm;2,5E+06;1.200;0,25\r\n;;;\r\ncopy, 2;0;64.000;0,001",
        "seconds\tnote\tbytes\t flops \tname\n.25\tx\t1,200\t2,500,000\tgemm\n1e-3\t\t64 000\t0\tcopy, 2\t\t\n",
    ] {
        assert_eq!(read(text).collect_vec(), expected, "{text}");
    }
}

#[test]
fn a_bad_row_is_named_by_its_line() {
    let cases = [
        ("a,1,1,3 ms", "seconds \"3 ms\" is not a number"),
        ("a,1,1,0", "seconds \"0\" must be from 1e-12"),
        ("a,-1,1,1", "flops \"-1\" must be from 0"),
        ("a,1,0,1", "bytes \"0\" must be from 1"),
        ("a,2.5,1,1", "flops \"2.5\" is not a whole number"),
        ("a,1e19,1,1e-9", "seconds \"1e-9\" is far too short"),
        ("a,1,1", "seconds is missing"),
        (",1,1,1", "name is missing"),
        ("a,1,200,1,1", "there are more cells than columns"),
    ];
    for (row, cause) in cases {
        let text = format!("A title\n\n{KERNELS}\"two\nlines\",1,1,1\n\n\n{row}\n");
        for text in [text.replace('\n', "\r\n"), text] {
            let problem = parse(&text).unwrap_err();
            assert!(problem.starts_with(&format!("line 10: {cause}")), "{problem}");
        }
    }
}

#[test]
fn a_file_of_another_kind_says_what_would_do() {
    let many = format!("name,flops,bytes,seconds\n{}", "a,1,1,1\n".repeat(MAX_ROWS + 1));
    let cases = [
        ("", "has no header"),
        ("a,1,2,3", "has no header"),
        ("name,flops,bytes,seconds\n", "no row under it"),
        ("name,gflops,bytes,seconds\na,1,1,1", "no column called flops"),
        ("name,flops,bytes,bytes,seconds\na,1,1,1,1", "two columns are called bytes"),
        ("name;flops;bytes;seconds\na;1;1;1,250", "may be decimal"),
        ("| model | test | t/s |\n", "-o json"),
        ("| PP | S_TG t/s |\n", "--output-format jsonl"),
        ("{\"schema\": 1}", "ridgewalk report"),
        ("log\n[\n{\"n_gen\": 1},\n", "line 4: the JSON is broken"),
        (&many, "more than 2000 rows"),
    ];
    for (text, cause) in cases {
        let problem = parse(text).unwrap_err();
        assert!(problem.contains(cause), "{problem}");
    }
}

#[test]
fn llama_bench_reads_alike_in_each_of_its_forms() {
    let row = bench(json!({}));
    let tests = engine(&format!("{:#}", json!([row, row])));
    let EngineTest { threads: 4, work, seconds: Seconds(0.25), setting: Some(setting), .. } =
        &tests[1]
    else {
        panic!("{tests:?}")
    };
    assert_eq!([work.depth, work.generated, work.pass_tokens], [100, 8, 64]);
    assert_eq!((setting.keys.encoding, &setting.gpu), (Encoding::Bits(6.0), &None));

    let cells = row.as_object().unwrap();
    let csv = format!("{}\n{}\n", cells.keys().join(","), cells.values().join(","));
    let logged = format!("[info] loading\n{row}\nggml: done\n\n{row}");
    for text in [logged, format!("[{row}]\n[{row}]"), format!("ggml: found 1\n{csv}{csv}")] {
        assert_eq!(engine(&text), tests, "{text}");
    }
}

#[test]
fn a_gpu_counts_only_if_it_took_part() {
    let gpu = |changes: Value| {
        let mut row = bench(changes);
        row["backends"] = "CUDA".into();
        let gpu = engine(&row.to_string()).remove(0).setting.unwrap().gpu;
        gpu.map(|gpu| if gpu.shared { "shared".into() } else { gpu.name })
    };
    let cases = [
        (json!({"gpu_info": "A (x, y)"}), Some("A (x, y)")),
        (json!({}), Some("CUDA")),
        (json!({"gpu_info": "A", "n_gpu_layers": 0}), None),
        (json!({"gpu_info": "A", "n_gpu_layers": 0, "n_prompt": 512}), Some("A")),
        (json!({"gpu_info": "A", "devices": "none"}), None),
        (json!({"gpu_info": "A, B"}), Some("shared")),
        (json!({"gpu_info": "A, B", "devices": "CUDA1"}), Some("B")),
        (json!({"gpu_info": "A, B", "split_mode": "none", "main_gpu": 1}), Some("B")),
        (json!({"gpu_info": "A", "n_cpu_moe": 4}), Some("shared")),
        (json!({"gpu_info": "A", "no_kv_offload": true}), Some("shared")),
    ];
    for (changes, expected) in cases {
        assert_eq!(gpu(changes.clone()).as_deref(), expected, "{changes}");
    }
}

#[test]
fn a_batched_row_is_a_prompt_and_a_generation() {
    let read = |pl: usize, shared: u8, cells: usize| {
        let row = json!({"n_batch": 2048, "n_ubatch": 512, "is_pp_shared": shared, "n_threads": 2,
            "n_threads_batch": 8, "pp": 32, "tg": 16, "pl": pl, "n_kv": cells, "t_pp": 0.5, "t_tg": 1.5});
        let [prompt, tokens] = &engine(&row.to_string())[..] else { panic!("two tests") };
        assert_eq!((prompt.seconds.0, prompt.threads, prompt.work.prompt), (0.5, 8, 32));
        assert_eq!((tokens.seconds.0, tokens.work.depth, tokens.work.sequences), (1.5, 32, pl));
        (prompt.work.sequences, tokens.threads, tokens.work.shared_depth)
    };
    assert_eq!(read(1, 0, 48), (1, 2, false));
    assert_eq!(read(4, 0, 192), (4, 8, false));
    assert_eq!(read(4, 1, 192), (1, 8, false));
    assert_eq!(read(4, 1, 96), (1, 8, true));
}

proptest! {
    #![proptest_config(crate::seeded_cases(1024))]

    #[test]
    fn any_rows_give_sound_figures_or_a_line(rows in "([a1]{1,2}(,[0-9.e\"é -]{1,3}){3}[\n\r]{1,2}){1,3}") {
        match parse(&format!("name,flops,bytes,seconds\n{rows}")) {
            Ok(Measurements::Kernels(rows)) => {
                prop_assert!(rows.iter().all(|row| row.cost.bytes.0 > 0 && row.seconds.0 > 0.0));
            }
            other => prop_assert!(other.unwrap_err().starts_with("line ")),
        }
    }

    #[test]
    fn a_cut_file_never_gives_a_wrong_test(cut in any::<prop::sample::Index>()) {
        let row = bench(json!({}));
        let text = format!("{row}\n{row}\n");
        let cut = &text[..cut.index(text.len())];
        if parse(cut).is_ok() {
            prop_assert!(engine(&text).starts_with(&engine(cut)));
        }
    }
}
