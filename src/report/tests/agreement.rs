//! Dividing the printed figures gives the printed ratio, and each claim follows from its table.

use itertools::Itertools;
use proptest::prelude::*;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::format::Format;
use crate::record::{Batching, Record, RunSet};
use crate::report::fixtures::{
    self, Attention, Decode, Grid, PAYS_ALONE, Sweep, assert_rounds_to, brief, figure, on_one_line,
    scan, verbose,
};
use crate::report::{self, Terminal};

/// `record` with every roof and time moved by up to a tenth, so that none is a round figure.
fn shaken(mut record: Record, seed: u64) -> Record {
    let mut random = SmallRng::seed_from_u64(seed);
    let mut shake = |figure: &mut f64| *figure *= random.random_range(0.9..1.1);
    for roofs in &mut record.roofs {
        shake(&mut roofs.memory_bytes_per_second.0);
        roofs.flops_per_second.values_mut().for_each(|peak| shake(&mut peak.0));
    }
    for point in &mut record.points {
        shake(&mut point.seconds.0);
        if let Some(service) = &mut point.service {
            shake(&mut service.outcome.tokens_per_second);
            shake(&mut service.outcome.time_to_first_token.median.0);
        }
    }
    fixtures::concluded(record)
}

/// Each match of `pattern` has a ratio, its top and its bottom at these `places`. There must be one.
#[track_caller]
fn assert_ratios(text: &str, pattern: &str, [ratio, top, bottom]: [usize; 3]) {
    let line = on_one_line(text);
    let matches = scan(&line, pattern);
    assert!(!matches.is_empty(), "no {pattern:?} in:\n{text}");
    for fields in matches {
        assert_rounds_to(
            figure(fields[top]) / figure(fields[bottom]),
            fields[ratio],
            &fields.join(" | "),
        );
    }
}

#[track_caller]
fn assert_column(rows: &[[&str; 3]], context: &str) {
    assert!(!rows.is_empty(), "{context}");
    for [ratio, top, bottom] in rows {
        assert_rounds_to(figure(top) / figure(bottom), ratio, context);
    }
}

/// The bandwidth and the peak that the answer gives for the ridge, without their units.
fn roofs_of(text: &str) -> [String; 2] {
    let pattern = "ridge is {} FLOP/byte ({} GFLOP/s ÷ {} GB/s)";
    assert_ratios(text, pattern, [0, 1, 2]);
    let line = on_one_line(text);
    [2, 1].map(|place| scan(&line, pattern)[0][place].to_owned())
}

/// The record has one series with a free batch.
fn assert_free_batch_follows_from_the_table(text: &str) {
    let rows = Grid::with("slower", text).columns(["batch", "step", "slower"]);
    let single = rows[0][1];
    assert_column(
        &rows.iter().map(|&[_, step, slower]| [slower, step, single]).collect_vec(),
        text,
    );

    let line = on_one_line(text).replace("at least ", "").replace(". ", " . ");
    let claimed = scan(&line, "nearly free up to batch {} ").first().map(|it| figure(it[0]));
    assert!(claimed.is_some() || line.contains(" is not free"), "{text}");
    let (free, dear): (Vec<&[&str; 3]>, _) =
        rows.iter().partition(|[batch, ..]| figure(batch) <= claimed.unwrap_or(1.0));
    let ratios = |[_, step, slower]: &[&str; 3]| [figure(step) / figure(single), figure(slower)];
    assert_eq!(figure(free[free.len() - 1][0]), claimed.unwrap_or(1.0), "{text}");
    assert!(free.into_iter().flat_map(ratios).all(|it| it <= Batching::FREE), "{text}");
    assert!(dear.into_iter().take(1).flat_map(ratios).all(|it| it > Batching::FREE), "{text}");
}

/// On the slide's tooltips, and the page's.
fn assert_marks_agree(record: &Record) {
    for drawn in [report::svg(record), report::html(record)] {
        let text =
            drawn.replace("its memory roof", "its roof").replace("its compute roof", "its roof");
        assert_ratios(&text, "FLOP/byte, {} of its roof ({} of {} ", [0, 1, 2]);
    }
}

fn one_format() -> Sweep {
    Sweep {
        formats: vec![Format::F32],
        batches: (1..=32).chain([512]).collect(),
        ..Sweep::default()
    }
}

proptest! {
    #![proptest_config(crate::seeded_cases(48))]

    #[test]
    fn of_a_sweep(seed: u64) {
        let record = shaken(one_format().record(), seed);
        let (text, all) = (brief(&record), verbose(&record));
        assert_free_batch_follows_from_the_table(&text);
        let [bandwidth, peak] = roofs_of(&text);
        let line = on_one_line(&text);
        let small = &scan(&line, "Batch 1 does {} GFLOP/s from {} GB/s, {} of the memory")[0];
        let large = &scan(&line, "Batch 512 has {} the throughput: {} GFLOP/s, {} of the compute")[0];
        let ends = [[small[2], small[1], &bandwidth], [large[2], large[1], &peak], [large[0], large[1], small[0]]];
        assert_column(&ends, &text);

        for [reads, mbu, does, mfu] in Grid::with("MBU", &all).columns(["GB/s", "MBU", "GFLOP/s", "MFU"]) {
            assert_column(&[[mbu, reads, &bandwidth], [mfu, does, &peak]], &all);
        }
        assert_marks_agree(&record);
        let page = report::html(&record);
        assert_ratios(&page, "|{} (memory)|{}, {}\"", [2, 1, 0]);
        assert_ratios(&page, "|{} (compute)|{}, {}\"", [2, 1, 0]);
        for fields in scan(&page, "data-working=\"{} ÷ {} = {} FLOP/byte") {
            let error = figure(fields[0]) / figure(fields[1]) / figure(fields[2]) - 1.0;
            prop_assert!(error.abs() < 0.0051, "{fields:?}");
        }
    }

    #[test]
    fn of_a_model(seed: u64) {
        let record = shaken(Decode { contexts: vec![0], ..Decode::default() }.record(), seed);
        let (text, all) = (brief(&record), verbose(&record));
        assert_free_batch_follows_from_the_table(&text);
        let ([bandwidth, _], line) = (roofs_of(&text), on_one_line(&text));
        let reads = &scan(&line, "batch 1 reads {} GB/s ({} MBU)")[0];
        let grows = &scan(&line, "throughput grows {} by batch {};")[0];
        let speeds = Grid::with("slower", &text).columns(["batch", "tokens/s"]);
        let [_, paying] = speeds.iter().find(|[batch, _]| *batch == grows[1]).unwrap();
        assert_column(&[[reads[1], reads[0], &bandwidth], [grows[0], paying, speeds[0][1]]], &text);
        assert_column(&Grid::with("in total", &all).columns(["roof", "in total", "tokens/s"]), &all);
        assert_marks_agree(&record);
    }

    #[test]
    fn of_attention(seed: u64) {
        let text = brief(&shaken(Attention::tour(), seed));
        let rows = Grid::with("layout", &text).columns(["phase", "kernel", "tokens/s"]);
        let prefill = |kernel| rows.iter().find(|row| row[..2] == ["prefill", kernel]).unwrap()[2];
        let line = on_one_line(&text);
        let fused = scan(&line, "In prefill, flash has {} the throughput of naive")[0][0];
        assert_column(&[[fused, prefill("flash"), prefill("naive")]], &text);
    }

    #[test]
    fn of_speculation(seed: u64) {
        let text = brief(&shaken(fixtures::speculation(PAYS_ALONE, |_| ()), seed));
        let rows = Grid::with("best k", &text).rows;
        assert_column(&rows.iter().map(|row| [row[4], row[3], row[2]]).collect_vec(), &text);
    }

    #[test]
    fn of_a_server(seed: u64) {
        let record = shaken(fixtures::serving(|_| ()), seed);
        let (text, all) = (brief(&record), verbose(&record));
        assert_ratios(&text, "has {} the throughput of static: {} against {} tokens/s", [0, 1, 2]);
        assert_ratios(&text, "has {} the median time to first token: {} against {}. ", [0, 1, 2]);
        let titles = ["continuous ÷ static", "continuous", "static"];
        assert_column(&Grid::with("static", &all).columns(titles), &all);
    }

    #[test]
    fn of_the_roofs(seed: u64) {
        let record = shaken(fixtures::roofs_run(&[2]), seed);
        let text = brief(&record);
        let [bandwidth, peak] = roofs_of(&text);
        let ridge = Grid::with("ridge", &text).columns(["ridge"])[0][0];
        assert_column(&[[ridge, &peak, &bandwidth]], &text);
        let slide = fixtures::words_of(&report::svg(&record));
        prop_assert!(slide.contains(&format!("ridge: {ridge} ")), "{slide}");
    }

    #[test]
    fn of_two_runs(seed: u64) {
        let run = |name: &str, seed| (name.into(), shaken(one_format().record(), seed));
        let set = RunSet { runs: vec![run("a", seed), run("b", !seed)], ..RunSet::default() };
        let text = fixtures::plain(&report::verbose_overlay_text(&set, Terminal { columns: 80 }));
        let rows = Grid::with("run", &text).columns(["run", "GB/s", "GFLOP/s", "ridge"]);
        let [a, b] = ["a", "b"].map(|name| rows.iter().find(|row| row[0].starts_with(name)).unwrap());
        let line = on_one_line(&text);
        let ratios = &scan(&line, "b has {} the DRAM bandwidth and {} the f32 peak")[0];
        assert_column(&[[ratios[0], b[1], a[1]], [ratios[1], b[2], a[2]], [a[3], a[2], a[1]]], &text);
        assert_column(&Grid::with("first", &text).columns(["speed-up", "first", "second"]), &text);
    }
}

#[test]
fn of_imported_points() {
    let text = brief(&fixtures::released("place"));
    assert_column(&Grid::with("ceiling", &text).columns(["of roof", "tokens/s", "ceiling"]), &text);
    assert_ratios(&text, "-bound at {} of {} tokens/s, which leaves {} headroom", [2, 1, 0]);
}

#[test]
fn a_step_on_the_limit_gets_the_digits_that_show_its_side() {
    // To three digits, the first is 1.20× and not free, and the second is 1.21× and free.
    for [single, double] in [[1.0e-3, 1.203e-3], [1.0049e-3, 1.2052e-3]] {
        let mut record =
            Sweep { batches: vec![1, 2], kernels: vec!["matmul"], ..one_format() }.record();
        [record.points[0].seconds.0, record.points[1].seconds.0] = [single, double];
        assert_free_batch_follows_from_the_table(&brief(&fixtures::concluded(record)));
    }
}
