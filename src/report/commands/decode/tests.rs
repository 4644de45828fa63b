use crate::record::{Command, ModelStep, Payoff, Record};
use crate::report::fixtures::{self, Decode, check, check_text, verbose};
use crate::report::{self, commands, spreadsheet};
use crate::units::{Bytes, Seconds};

#[test]
fn the_default_run_says_how_far_batching_is_free_and_what_limits_it() {
    let said = [
        "Measured decode of llama-3.2-1b; a step is the time per output token",
        "nearly free up to batch 4 at context 0",
        "The ridge is 43.8 FLOP/byte",
        "then compute limits it",
        "then the KV cache limits it",
        "Time to first token is",
        "would not fit this machine at 1 of 15 steps",
    ];
    let record = Decode::default().record();
    check(&record, &said, &["xtrapolated", "~", "trained", "stood in"]);
    let said =
        ["1.24B parameters, 16 layers of width 2048, GQA 32:8", "activation 40.0 µs 0% - - - -"];
    check_text(&verbose(&record), &said, &[]);
}

#[test]
fn what_stood_in_is_said_on_the_screen_and_on_the_charts() {
    let record = Decode::strained();
    let caveats = [
        "Extrapolated from 2 of 16 layers (marked ~).",
        "A pool of 32 experts stood in for a layer's 128.",
        "The whole model would not fit this machine at 7 of 15 steps.",
        "A context of 262144 is past the 131072 that the model was trained on.",
        "The file is Q4_K_M; q4_0 stood in for it.",
    ];
    check(&record, &caveats, &["Measured"]);
    check_text(&fixtures::words_of(&report::svg(&record)), &caveats, &[]);
}

#[test]
fn a_run_claims_no_more_than_it_saw() {
    let at = |batches: &[usize]| {
        Decode { batches: batches.into(), contexts: vec![0], ..Decode::default() }.record()
    };
    check(&at(&[1, 2]), &["free up to at least batch 2", "by batch 2."], &["limits"]);
    check(&at(&[8]), &["To find the free batch"], &["grows", "nearly free"]);
    check(&at(&[64, 128]), &["compute limits throughput from batch 64 on"], &["grows"]);

    let mut record = at(&[1, 2, 4, 8]);
    record.findings.scaling[0].payoff = Payoff::Inconclusive;
    check(&record, &["the limit of throughput inconclusive; try an idle machine"], &["grows"]);
    record.points[4].preempted = true;
    check(&record, &["Time to first token is inconclusive"], &[]);
}

#[test]
fn every_operator_of_every_step_is_a_row() {
    let record = Decode::default().record();
    let text = spreadsheet::render(&commands::describe(&record).sheets[1]);
    let rows: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 15 * 7);
    let flops = rows[..7].iter().map(|row| row["flops"].parse::<u64>().unwrap());
    assert_eq!(flops.sum::<u64>(), record.points[0].cost.flops.0);
}

#[test]
fn a_damaged_record_is_refused() {
    fn step(record: &mut Record) -> &mut ModelStep {
        record.points[0].model.as_mut().unwrap()
    }
    assert_eq!(fixtures::read_back(&Decode::strained()), Ok(Decode::strained()));
    let damages: [fn(&mut Record); 11] = [
        |record| record.model = None,
        |record| record.command = Command::Sweep,
        |record| record.points[0].model = None,
        |record| step(record).operators.clear(),
        |record| step(record).operators[0].seconds = Seconds(-1.0),
        |record| step(record).operators[0].arithmetic = crate::format::Arithmetic::Bf16,
        |record| step(record).operators[0].cost.bytes = Bytes(u64::MAX),
        |record| step(record).layers_run = 17,
        |record| record.findings.scaling[0].points.push(99),
        |record| record.findings.scaling[0].points.clear(),
        |record| record.findings.scaling[0].paying_batch = 3,
    ];
    for (index, damage) in damages.into_iter().enumerate() {
        let mut record = Decode::default().record();
        damage(&mut record);
        assert!(fixtures::read_back(&record).unwrap_err().contains("is damaged"), "{index}");
    }
}
