use crate::format::Format;
use crate::record::{Band, Claim, Record, Residence};
use crate::report::fixtures::{self, Sweep, answer, check, check_text, verbose};

fn at_batches(batches: &[usize]) -> Record {
    Sweep { batches: batches.into(), formats: vec![Format::F32], ..Sweep::default() }.record()
}

#[test]
fn the_default_run_gives_the_free_batch_the_ridge_and_both_ends() {
    let record = Sweep::default().record();
    assert_eq!(
        answer(&record),
        "Verdict: Batching is nearly free up to batch 16 in f32 and batch 8 in f16. Free means at \
         most 20% slower than batch 1. In f32 the ridge is 10.2 FLOP/byte (410 GFLOP/s ÷ 40.0 GB/s), \
         near batch 21. Batch 1 does 19.5 GFLOP/s from 38.9 GB/s, 97% of the memory roof (MBU). \
         Batch 512 has 19.2× the throughput: 374 GFLOP/s, 91% of the compute roof (MFU)."
    );
    check(&record, &["Measured steps", "matvec f32"], &["are rough", "Warning", "cache,"]);
    check_text(
        &verbose(&record),
        &["matrixmultiply f32", "~ matvec did not run", "--streams"],
        &[],
    );
}

#[test]
fn a_sweep_claims_no_more_than_it_saw() {
    check(&at_batches(&[1, 16]), &["up to at least batch 16"], &["compute roof"]);
    check(&at_batches(&[1, 512]), &["Batch 512 is not free", "19.2× the throughput"], &["nearly"]);
    check(&at_batches(&[4, 64]), &["To find the free batch", "Batch 4 does"], &["slower"]);
    let control = Sweep { kernels: vec!["matvec"], ..Sweep::default() }.record();
    check(&control, &["Batch 1 of matvec", "1.00× the throughput"], &["nearly", "near batch"]);
}

#[test]
fn each_format_keeps_its_own_outcome() {
    let with = |claim, free_batch, free_batch_range| {
        let mut record = Sweep::default().record();
        let f16 = &mut record.findings.batching[1];
        (f16.claim, f16.free_batch, f16.free_batch_range) = (claim, free_batch, free_batch_range);
        record
    };
    let range = |low, high| Some(Band { low, high });
    check(&with(Claim::Partly, Some(1), None), &["16 in f32; batch 2 is not free in f16."], &[]);
    check(
        &with(Claim::Partly, Some(1), range(1, 2)),
        &["batch 2 is borderline in f16"],
        &["not free"],
    );
    let said = ["16 in f32; the free batch is inconclusive in f16", "too noisy", "idle machine"];
    check(&with(Claim::Inconclusive, None, None), &said, &[]);
    let said = ["batch 8 (4–8) in f16", "Noise leaves a range", "idle machine"];
    check(&with(Claim::Holds, Some(8), range(4, 8)), &said, &[]);
}

#[test]
fn a_preempted_step_is_marked_and_not_quoted() {
    let mut record = at_batches(&[1, 16, 32, 512]);
    record.points[3].preempted = true;
    check(&fixtures::concluded(record), &["512 !45.9 ms", "Batch 32 has"], &["Batch 512 has"]);
}

#[test]
fn many_series_get_a_row_each() {
    let said = ["at least batch 8, and up to 16 in the best series", "matmul q4_0", "6.4%"];
    check(&Sweep::all_formats().record(), &said, &[]);
    let record = Sweep { threads: vec![2, 1], ..Sweep::default() }.record();
    check(&record, &["matmul f16 on 1 thread", "In f32 on 2 threads", "Roofline: 2 threads"], &[]);
}

#[test]
fn the_answer_passes_over_more_threads_than_there_are_cpus() {
    let mut record = Sweep { threads: vec![1, 2, 4], ..Sweep::default() }.record();
    record.machine.logical_cpus = 2;
    check(&fixtures::concluded(record), &["In f32 on 2 threads", "Use --threads 2."], &[]);
}

#[test]
fn a_long_list_keeps_the_rows_that_the_answer_rests_on() {
    let text = fixtures::brief(&at_batches(&(1..=300).collect::<Vec<_>>()));
    let batches = fixtures::Grid::with("slower", &text).columns(["batch"]).concat();
    assert!(text.contains("free up to batch 20."), "{text}");
    assert!(["1", "20", "21", "300"].iter().all(|batch| batches.contains(batch)), "{text}");
}

#[test]
fn a_hot_run_says_that_real_models_are_not() {
    let record = Sweep { cache: Residence::Hot, ..Sweep::default() }.record();
    check(
        &record,
        &["hot in cache", "stayed in cache, which a real model's do not", "÷ 110 GB/s"],
        &[],
    );
    assert!(crate::report::svg(&record).contains("With weights in cache"));
}
