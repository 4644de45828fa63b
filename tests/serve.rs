//! `serve` and `decode --speculate`, as a user meets them.

#[allow(dead_code, reason = "each test binary uses a part")]
mod common;

use serde_json::{Value, json};

use self::common::{Folder, Measured, column};

const SMALL: &str = "serve smollm2-135m --layers 2 --quick";

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn both_policies_serve_one_workload_and_the_run_is_drawn_again() {
    let run =
        Measured::new(&format!("{SMALL} --requests 12 --rate inf --max-batch 4 --output 2-24"));
    let record = run.record();
    let points = &record["points"];
    assert_eq!(column(points, "policy"), json!(["static", "continuous"]));
    assert_eq!(column(points, "source"), json!(["extrapolated", "extrapolated"]));
    for key in ["prompt_tokens", "output_tokens"] {
        assert_eq!(points[0][key], points[1][key]);
    }
    // Padding is neither run nor counted, so the policies differ only in how often they read the weights.
    let total =
        |index: usize, key: &str| number(&points[index][key]) * number(&points[index]["steps"]);
    assert!((total(0, "flops") / total(1, "flops") - 1.0).abs() < 1e-6);
    assert!(number(&points[1]["mean_batch"]) > number(&points[0]["mean_batch"]));
    for index in [0, 1] {
        assert!(
            (total(index, "seconds") / number(&points[index]["busy_seconds"]) - 1.0).abs() < 1e-9
        );
    }
    assert_eq!(record["findings"]["policies"][0]["point"], 1);
    for words in ["Batch occupancy", "time to first token, p95", "xtrapolated from 2 of 30 layers"]
    {
        assert!(run.says(words), "{}", run.text);
    }
    run.assert_report_draws_it_again();
}

#[test]
fn waits_for_arrivals_are_skipped_and_a_full_budget_makes_requests_wait() {
    let folder = Folder::new();
    let fixed = format!("{SMALL} --policy Continuous --requests 3 --prompt 30 --output 3");
    let slow = &folder.record(&format!("{fixed} --rate 0.0001"))["points"][0];
    assert!(number(&slow["elapsed_seconds"]) > 1000.0);
    assert_eq!([&slow["steps"], &slow["output_tokens"]], [9, 9]);

    // One page of 32 tokens takes 720 KiB.
    let tight = folder.record(&format!("{fixed} --rate inf --kv-budget 1MiB"));
    let point = &tight["points"][0];
    assert_eq!([&tight["serving"]["kv_budget_bytes"], &point["waited_for_kv"]], [737_280, 2]);
    assert_eq!([&point["mean_batch"], &point["peak_kv_use"]], [1.0, 1.0]);
}

#[test]
fn every_thread_count_gets_the_workload_that_was_matched_to_the_first() {
    let record = Folder::new().record(&format!("{SMALL} --threads 1,2 --prompt 4 --output 1"));
    assert_eq!(column(&record["points"], "roofs"), json!([0, 0, 1, 1]));
    let serving = &record["serving"];
    assert!(serving["rate_is_matched"] == true && number(&serving["requests_per_second"]) > 0.0);
    assert_eq!(column(&record["points"], "output_tokens"), json!(vec![&serving["requests"]; 4]));
    assert!(record["points"][0]["time_between_tokens"].is_null());
}

#[test]
fn only_requests_that_are_served_alone_give_the_policies_the_same_steps() {
    let run = |requests| {
        Measured::new(&format!(
            "{SMALL} --requests {requests} --rate inf --prompt 32 --output 2-32"
        ))
    };
    let one = run(1);
    assert!(one.says("Both policies ran the same steps") || one.says("inconclusive"));

    // Static reads both prompts in one step and continuous in two, yet their counts of steps are equal.
    let two = run(2);
    let steps = column(&two.record()["points"], "steps");
    assert_eq!(steps[0], steps[1]);
    assert!(!two.says("the same steps"));
}

#[test]
fn speculation_adds_verifying_and_draft_steps_to_decode() {
    let run = Measured::new(
        "decode smollm2-135m --layers 2 --quick --batch 1,2 --speculate 1,3 --acceptance 0.5 \
         --draft smollm2-135m",
    );
    let record = run.record();
    let points = &record["points"];
    assert_eq!(column(points, "new_tokens"), json!([1, 1, 2, 4, 1, 1, 2, 4]));
    assert_eq!([&points[0]["kernel"], &points[1]["kernel"]], ["model", "draft"]);
    // Every drafted token goes through the output head too.
    assert!((number(&points[3]["flops"]) / number(&points[0]["flops"]) - 4.0).abs() < 0.01);
    assert_eq!(record["findings"]["scaling"][0]["points"], json!([0, 4]));
    let first = &record["findings"]["speculation"][0]["batches"][0];
    assert_eq!([&first["draft"], &first["plain"]], [1, 0]);
    assert_eq!(column(&first["cycles"], "expected_tokens"), json!([1.5, 1.875]));
    assert!(run.says("The acceptance of 50% is assumed") && !run.says("be free"));
    run.assert_report_draws_it_again();
}

#[test]
fn bad_requests_are_refused_with_their_cause() {
    let folder = Folder::new();
    let serving = [
        ("--kv-budget 1MiB", "a request of 192 tokens can never fit: it takes 4.22 MiB"),
        ("--kv-budget lots", "such as 512MiB"),
        ("--kv-budget 15EiB", "pages of a KV budget must be from 1 to"),
        ("--requests 0", "requests must be from 1 to 1000000"),
        ("--requests 1000000", "tokens in all"),
        ("--requests 100000 --prompt 64k", "days of work"),
        ("--rate 0", "the rate must be from"),
        ("--rate -2", "the rate must be from"),
        ("--rate nan", "the rate must be from"),
        ("--prompt 9-3", "a rising range"),
        ("--prompt 0-8", "a prompt must be from 1"),
        ("--output 0", "an output must be from 1"),
        ("--max-batch 0", "the largest batch must be from 1 to 4096"),
        ("--chunk 0", "a chunk must be from 1"),
        ("--page-size 48", "a multiple of 32"),
        ("--kv-format q4_0", "a KV cache cannot be q4_0"),
        ("--format f16,q4_0", "choose one of"),
        ("--policy fifo", "static, continuous"),
        ("--layers 0", "at least 1 layer"),
    ];
    for (flags, cause) in serving {
        folder.refuses(&format!("serve smollm2-135m {flags}"), 2, cause);
    }
    folder.refuses(
        "serve llama-3.1-70b --max-batch 4096 --requests 4096 --prompt 128k",
        1,
        "memory",
    );
    let speculating = [
        ("--speculate 0", "from 1 to 256 tokens"),
        ("--speculate 1k", "from 1 to 256 tokens"),
        ("--speculate 2 --acceptance 70", "a chance from 0 to 1"),
        ("--speculate 2 --acceptance nan", "a chance from 0 to 1"),
        ("--acceptance 0.5", "--speculate"),
        ("--draft smollm2-135m", "--speculate"),
    ];
    for (flags, cause) in speculating {
        folder.refuses(&format!("decode smollm2-135m {flags}"), 2, cause);
    }
}
