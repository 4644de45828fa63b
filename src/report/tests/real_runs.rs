//! Real runs whose reports once contradicted their own tables.

use crate::report::fixtures::{self, check, check_text, real_run};
use crate::report::{self, commands, svg};

#[test]
fn a_busy_sweep_claims_no_free_batch_and_no_ridge() {
    let said = ["free batch is inconclusive", "ridge is inconclusive", "Threads lost their CPUs"];
    check(&real_run("busy-sweep"), &said, &["nearly free", "156%"]);
}

#[test]
fn a_busy_decode_does_not_call_a_slower_step_a_gain() {
    let record = real_run("busy-decode");
    check(&record, &["free batch is inconclusive", "2.46×"], &["1.9×", "1.88×", "grows"]);
}

#[test]
fn batches_without_a_doubling_say_nothing_of_where_batching_stops() {
    let said = ["~71.8 tokens/s", "To find the free batch"];
    check(&real_run("no-doubling"), &said, &["not pay", "limits", "≥8", "grows"]);
}

#[test]
fn a_suspended_server_compares_no_policies() {
    let said = ["static batching is inconclusive", "idle machine"];
    check(&real_run("suspended-serve"), &said, &["0.14×", "4.6", "Requests queued"]);
}

#[test]
fn a_gibibyte_is_nowhere_said_to_stay_in_cache() {
    let record = real_run("hot-1-gib");
    check(&record, &["too large for the caches"], &["in cache"]);
    let unsaid = ["stayed in cache", "weights in cache", "hot in cache"];
    check_text(&report::html(&record), &["too large for the caches"], &unsaid);
}

#[test]
fn a_quiet_run_has_an_answer_and_no_warning() {
    let said = ["nearly free", "36.4 GB/s, 74% of the memory roof (MBU)", "÷ 49.2 GB/s"];
    check(&real_run("quiet-zen3"), &said, &["Warning"]);
}

#[test]
fn every_slide_says_how_many_rounds_were_left_out() {
    let cases = [
        (real_run("busy-sweep"), "1 of 4"),
        (real_run("quiet-zen3"), "0 of 8"),
        (fixtures::released("decode"), "3 of 18"),
        (fixtures::released("roofs"), "0 of 15"),
        (fixtures::released("serve"), "0 of 16"),
    ];
    for (record, rounds) in cases {
        let document = commands::describe(&record);
        for chart in &document.charts {
            let words = fixtures::words_of(&svg::render(&document, chart));
            assert!(words.contains(&format!("left out: {rounds}.")), "{}: {words}", chart.name);
        }
    }
}
