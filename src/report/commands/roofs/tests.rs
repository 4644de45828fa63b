use crate::report::fixtures::{self, check, check_text, words_of};
use crate::report::{commands, svg};

#[test]
fn the_answer_is_the_ridge_and_what_it_means_for_decode() {
    let said = ["the ridge is 10.2 FLOP/byte (410 GFLOP/s ÷ 40.0 GB/s)", "about 20.", "3.75× DRAM"];
    check(&fixtures::roofs_run(&[2]), &said, &["free"]);
    check(&fixtures::roofs_run(&[2, 1]), &["In f32 on 2 threads", "1 28.3 205 7.24"], &[]);

    let mut record = fixtures::roofs_run(&[2]);
    record.roofs[0].preempted = true;
    check(
        &fixtures::concluded(record),
        &["ridge is inconclusive", "roof is too low"],
        &["predict"],
    );
}

#[test]
fn the_first_slide_has_two_roofs_and_a_ridge_and_the_second_has_the_ceilings() {
    let document = commands::describe(&fixtures::released("roofs"));
    let [first, second] =
        [0, 1].map(|index| words_of(&svg::render(&document, &document.charts[index])));
    let rest = ["L1", "no SIMD", "int8", "vector add"];
    check_text(&first, &["DRAM: 35.6 GB/s", "f32 peak: 454 GFLOP/s", "ridge: 12.8"], &rest);
    check_text(&second, &rest, &[]);
}
