use crate::record::{Outcome, Record};
use crate::report::fixtures::{self, check, serving};
use crate::units::{Bandwidth, Seconds};

fn continuous(record: &mut Record) -> &mut Outcome {
    &mut record.points[1].service.as_mut().unwrap().outcome
}

#[test]
fn the_answer_gives_the_gain_its_cause_and_its_price() {
    let said = [
        "has 2.00× the throughput of static: ~100 against ~50.0 tokens/s",
        "0.25× the median time to first token: ~500 ms against ~2.00 s",
        "the mean batch is 4.00 against 2.00",
        "2.00× the p95 inter-token latency",
        "inter-token latency, p95 ~40.0 ms ~80.0 ms",
        "Requests queued",
        "of 16 layers",
    ];
    check(&serving(|_| ()), &said, &["was idle", "held back", "not fit", "Warning"]);
}

#[test]
fn a_tie_or_a_loss_is_not_called_a_gain() {
    let tie = serving(|record| continuous(record).tokens_per_second = 51.0);
    check(&tie, &["about the throughput of static"], &["refills"]);
    let loss = serving(|record| {
        continuous(record).tokens_per_second = 40.0;
        continuous(record).time_to_first_token.median = Seconds(3.0);
    });
    check(&loss, &["0.80× the throughput", "1.50× the median time"], &["refills"]);
}

#[test]
fn what_limited_a_run_is_named() {
    let record = serving(|record| {
        let serving = record.serving.as_mut().unwrap();
        (serving.fits, serving.traffic.requests_per_second) = (false, Some(0.1));
        let outcome = continuous(record);
        (outcome.busy_seconds, outcome.waited_for_kv) = (outcome.elapsed_seconds * 0.25, 3);
    });
    let said = ["arrivals limit", "held back 3 requests under continuous", "would not fit"];
    check(&record, &said, &["queued"]);

    let unsteady = serving(|record| {
        record.roofs[0].spread.memory_bytes_per_second.low = Bandwidth(1e9);
    });
    check(&unsteady, &["Warning: The samples scatter"], &[]);
}

#[test]
fn an_interrupted_run_counts_only_the_requests_that_it_served() {
    let record = serving(|record| {
        record.partial = true;
        continuous(record).requests_served = Some(5);
    });
    check(
        &record,
        &["requests served 12 5", "is inconclusive", "let it finish"],
        &["queued", "in all"],
    );
    let sheet = crate::report::csv(&record);
    let mut rows = csv::Reader::from_reader(sheet.as_bytes());
    let row: std::collections::HashMap<String, String> =
        rows.deserialize().last().unwrap().unwrap();
    assert_eq!(row["requests"], "5");
}

#[test]
fn one_policy_is_reported_alone() {
    let record = serving(|record| record.points.truncate(1));
    check(&record, &["Static batching gives ~50.0 tokens/s"], &["against ~", "÷ static"]);
}

#[test]
fn a_damaged_record_is_refused() {
    let record = serving(|_| ());
    assert_eq!(fixtures::read_back(&record).as_ref(), Ok(&record));
    let damages: [fn(&mut Record); 8] = [
        |record| record.serving = None,
        |record| record.model = None,
        |record| record.points.clear(),
        |record| record.points[0].service = None,
        |record| continuous(record).timeline.clear(),
        |record| continuous(record).timeline[0].waiting = -1.0,
        |record| continuous(record).elapsed_seconds = Seconds(0.0),
        |record| record.findings.policies[0].base = 2,
    ];
    fixtures::assert_refused(&record, &damages);
}
