use itertools::Itertools;

use super::*;
use crate::format::Format;
use crate::record::{Change, Claim, Disturbance, Residence};
use crate::report::document::Passage;
use crate::report::fixtures::{self, Attention, Sweep};
use crate::units::Seconds;

/// The headline and every passage.
fn verdict(record: &Record) -> String {
    let document = describe(record);
    let mut texts = document.verdict.into_iter().map(|passage| {
        let (Passage::Heading(text)
        | Passage::Answer(text)
        | Passage::Detail(text)
        | Passage::Warning(text)) = passage;
        text
    });
    format!("{}\n{}", document.headline, texts.join("\n"))
}

#[track_caller]
fn check(record: &Record, said: &[&str], unsaid: &[&str]) {
    let verdict = verdict(record);
    said.iter().for_each(|words| assert!(verdict.contains(words), "no {words:?} in:\n{verdict}"));
    unsaid.iter().for_each(|words| assert!(!verdict.contains(words), "{words:?} in:\n{verdict}"));
}

fn at_batches(batches: &[usize]) -> Record {
    Sweep { batches: batches.into(), formats: vec![Format::F32], ..Sweep::default() }.record()
}

#[test]
fn the_default_run_tells_the_whole_story() {
    let said = [
        "claim holds here: up to batch 16 (f32) and batch 8 (f16), a step costs at most 20% more",
        "Decode (f32, batch 1) is memory-bound: 19.5 GFLOP/s, at 97% of DRAM bandwidth.",
        "Prefill or a large batch (f32, batch 512) is compute-bound: 374 GFLOP/s",
        "19× the total throughput, and each sequence waits 45.9 ms for a step instead of 1.72 ms",
        "In f32 the roofs predict it at batch 21; it was measured at batch 19.",
        "stays put",
        "fewer bytes (a smaller format) or more reuse",
        "10.2 FLOP/byte in f32, and an H100's is about 295 (989 dense f16 TFLOP/s over 3.35 TB/s)",
    ];
    check(&Sweep::default().record(), &said, &["seems", "are rough", "cache", "moves the ridge"]);
}

#[test]
fn a_sweep_that_stops_early_claims_no_more_than_it_saw() {
    let said = ["up to at least batch 16", "batch 16) is memory-bound", "stop too soon"];
    check(&at_batches(&[1, 16]), &said, &["compute-bound"]);
    check(&at_batches(&[1, 2]), &["Batch 2 (f32)"], &["Prefill"]);
}

#[test]
fn each_outcome_of_the_claim_has_its_sentence() {
    let said = ["no batch that ran is free", "holds only in part here", "at batch 512 is 19×"];
    check(&at_batches(&[1, 512]), &said, &[]);
    check(&at_batches(&[4, 64]), &["does not test", "measuring it takes batch 1"], &["Decode"]);
    let control = Sweep { kernels: vec!["matvec"], ..Sweep::default() }.record();
    check(
        &control,
        &["Matvec gains nothing", "does not test", "stays put"],
        &["Prefill", "predict"],
    );

    let mut record = Sweep::default().record();
    let f16 = &mut record.findings.batching[1];
    (f16.claim, f16.top_gain) = (Claim::Fails, Some(0.9));
    (f16.predicted_knee, f16.measured_knee) = (None, None);
    let said = ["free only in f32", "holds in f32", "fails in f16", "is 0.90×", "predict none"];
    check(&record, &said, &["holds here"]);
}

#[test]
fn a_control_that_moved_is_not_said_to_stay_put() {
    let mut record = Sweep::default().record();
    record.points.iter_mut().rfind(|point| point.kernel == "matvec").unwrap().seconds =
        Seconds(1.0);
    check(&record, &["should not move, but it ran at 1.07 to 38.6 GFLOP/s in f16"], &["stays put"]);
}

#[test]
fn formats_move_the_point_and_the_ridge() {
    let said =
        ["batch 8–16, depending on format", "q4_0 has 7.1× the intensity", "4.3× from f32 to int8"];
    check(&Sweep::all_formats().record(), &said, &[]);
}

#[test]
fn a_hot_run_names_its_ceilings() {
    let record = Sweep { cache: Residence::Hot, ..Sweep::default() }.record();
    let said = [
        "With weights in cache",
        "against L3 and L2, not DRAM",
        "do not fit in cache",
        "of L3 bandwidth",
    ];
    check(&record, &said, &["of DRAM bandwidth"]);
}

#[test]
fn each_thread_count_has_a_verdict() {
    let verdict = verdict(&Sweep { threads: vec![1, 2], ..Sweep::default() }.record());
    let count = |words| verdict.matches(words).count();
    assert_eq!(["On 1 thread", "On 2 threads", "batching claim", "H100"].map(count), [1, 1, 2, 1]);
}

#[test]
fn only_serious_disturbances_take_the_confidence_away() {
    let above = |activations_explain| Disturbance::AboveRoof { point: 0, activations_explain };
    let slow = Disturbance::SlowRounds { roofs: 0, left_out: 3, slowest_pace: 0.55 };
    let cases = [
        (Disturbance::Scatter { roofs: 0, spread: 0.18 }, "±18%", true),
        (Disturbance::SmallPool { times_cache: 1.5 }, "only 1.5× the caches", true),
        (above(false), "matmul f32 at batch 1", true),
        (above(true), "X and Y count as traffic", false),
        (slow, "leave out 3 rounds", false),
    ];
    for (disturbance, cause, is_serious) in cases {
        let mut record = Sweep::default().record();
        record.findings.disturbances.push(disturbance);
        if is_serious {
            check(
                &record,
                &[cause, "run again", "In a disturbed run", "seems to hold"],
                &["holds"],
            );
        } else {
            check(&record, &[cause, "claim holds here"], &["disturbed"]);
        }
    }
    check(&Record { quick: true, ..at_batches(&[1]) }, &["figures are rough"], &[]);
}

#[test]
fn the_roofs_are_explained() {
    let said = [
        "The ridge is at 10.2 FLOP/byte",
        "L3 gives 3.8×",
        "6.3% of the compute roof (f32, no SIMD)",
        "a write usually costs a read",
        "H100",
    ];
    check(&fixtures::roofs_run(), &said, &["batching claim"]);
}

#[test]
fn the_tour_says_what_moves_attention() {
    let said = [
        "Batching does not raise attention's intensity; a smaller KV cache does\n",
        "MHA decode does 0.999 FLOP/byte at batch 1 and at batch 16",
        "the batching claim fails: total tokens/s stay flat.",
        "GQA 32:8 has 4.0× the intensity and runs at 3.8× the speed",
        "MLA pays for its small cache with 4.2× the arithmetic.",
        "q8_0 has 1.9× the intensity",
        "flash moves 72 MiB where naive moves 1.07 GiB",
        "costs nothing measurable in decode or prefill.",
        "one layer",
        "H100",
    ];
    check(&Attention::tour(), &said, &["seem", "knee", "matvec"]);
}

#[test]
fn attention_is_reported_as_measured_even_against_expectation() {
    let mut record = Attention::tour();
    for contrast in &mut record.findings.contrasts {
        contrast.speed_up = match contrast.change {
            Change::Batch => 1.5,
            Change::Layout | Change::KvFormat => 1.01,
            Change::Fusion | Change::Paging => 0.8,
        };
    }
    record.findings.contrasts[0].speed_up = 2.0;
    let said = [
        "rise only until the step meets the same roof. The largest gain, 2.0× (MQA, f16, flash)",
        "the intensity and is not measurably faster",
        "and takes 25% more time",
        "costs 25% more time in decode",
    ];
    check(&record, &said, &["stay flat"]);
}

#[test]
fn one_point_of_attention_claims_only_where_it_stands() {
    let mut record = Attention::default().record();
    let said = ["GQA 32:8 decode reaches 93% of its memory roof", "of DRAM bandwidth."];
    check(&record, &said, &["atching", "Fusion", "Paging", "Against"]);
    record.findings.disturbances =
        vec![Disturbance::AboveRoof { point: 0, activations_explain: true }];
    check(&record, &["its roof: decode (GQA 32:8, f16", "Queries, outputs"], &["X and Y"]);
}
