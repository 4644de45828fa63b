use crate::record::{Command, Limit, ModelStep, Record};
use crate::report::fixtures::{self, Decode, check, text};
use crate::report::{self, commands, spreadsheet};
use crate::units::{Bytes, Seconds};

#[test]
fn the_default_run_says_where_batching_stops_and_why() {
    let said = [
        "1.24B parameters, 16 layers of width 2048, GQA 32:8",
        "At context 0 (q4_0), batching pays up to 16 sequences",
        "Then compute is the limit",
        "Then the KV cache is the limit",
        "85% of the next batch's extra time",
        "A prompt of 512 tokens (q4_0) takes",
        "activation 40.0 µs 0% - - - - 40.0 µs",
        "would not fit this machine at 1 of 15 steps",
    ];
    check(&Decode::default().record(), &said, &["xtrapolated", "~", "trained", "stood in"]);
}

#[test]
fn what_stood_in_is_said_above_the_speeds_in_the_verdict_and_on_the_charts() {
    let record = Decode::strained();
    let (text, slide) = (text(&record), report::svg(&record));
    let notices = [
        "Extrapolated from 2 of 16 layers.",
        "A pool of 32 experts stood in for a layer's 128.",
        "The whole model would not fit this machine at 7 of 15 steps.",
        "A context of 262144 is past the 131072 that the model was trained on.",
        "The file is Q4_K_M; q4_0 stood in for it.",
    ];
    for notice in notices {
        assert!(text.find(notice).unwrap() < text.find("Decode: q4_0").unwrap(), "{notice}");
        assert!(text.rfind(notice).unwrap() > text.find("Verdict").unwrap(), "{notice}");
        assert!(fixtures::words_of(&slide).contains(notice), "{notice}");
    }
    check(&record, &["a step reads 8.0 with 1 sequence and 126 with 64 sequences", "gives ~"], &[]);
}

#[test]
fn a_run_claims_no_more_than_it_saw() {
    let at = |batches: &[usize]| {
        Decode { batches: batches.into(), contexts: vec![0], ..Decode::default() }.record()
    };
    check(&at(&[1, 2]), &["pays up to at least 2 sequences", "stop too soon"], &["the limit"]);
    check(&at(&[8]), &["run several batches"], &["batching pays"]);
    let mut record = at(&[64, 128]);
    let found = &mut record.findings.scaling[0];
    (found.limit, found.limit_share, found.largest_batch_that_fits) =
        (Some(Limit::Memory), None, Some(70));
    check(&record, &["does not pay beyond 64 sequences", "at most 70 of this context fit"], &[]);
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
