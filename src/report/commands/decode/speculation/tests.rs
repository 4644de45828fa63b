use crate::record::Record;
use crate::report::fixtures::{self, PAYS_ALONE, check, speculation};

#[test]
fn the_findings_match_their_working_by_hand() {
    let record = speculation(PAYS_ALONE, |_| ());
    let [found] = &record.findings.speculation[..] else { panic!("one series") };
    let [alone, full] = &found.batches[..] else { panic!("two batches") };
    // One draft gives 1.5 tokens for (1 + 11) / 10 plain steps, and four give 1.9375 for (4 + 12) / 10.
    let figures =
        alone.cycles.iter().flat_map(|it| [it.cost, it.speed_up, it.expected_tokens_per_second]);
    let expected = [1.2, 1.25, 125.0, 1.6, 1.210_937_5, 121.093_75];
    itertools::zip_eq(figures, expected).for_each(|(a, b)| assert!((a - b).abs() < 1e-9, "{a}"));
    assert!((alone.cycles[0].break_even_acceptance.unwrap() - 0.2).abs() < 1e-9);
    assert!((full.cycles[0].expected_tokens_per_second - 16.0 * 1.5 / 0.042).abs() < 1e-9);
    assert_eq!((alone.best_k, full.best_k, found.stops_paying_at_batch), (1, 0, Some(16)));
    assert_eq!(full.cycles[0].break_even_acceptance, None);
}

#[test]
fn the_answer_names_the_best_k_its_limits_and_its_assumptions() {
    let said = [
        "speculation gives 1.25× at batch 1: the best k, 1, should give ~125 tokens/s against ~100.",
        "It breaks even at 20%",
        "From batch 16 on, no k pays",
        "The acceptance of 50% is assumed",
        "10% of a plain step",
        "vocabulary differs",
        "of 16 layers",
        "16 none (1)",
    ];
    check(&speculation(PAYS_ALONE, |_| ()), &said, &["be free", "tokens each", "to 30 of"]);

    let slow_draft = speculation([[10.0, 10.0, 11.0, 12.0], PAYS_ALONE[1]], |_| ());
    check(&slow_draft, &["does not pay at batch 1", "No acceptance would make it break even"], &[]);
    let always = speculation([PAYS_ALONE[0]; 2], |_| ());
    check(&always, &["pays at batch 16, the largest that ran"], &["no k pays"]);
}

#[test]
fn a_preempted_step_leaves_its_batch_without_an_answer() {
    let preempting = |point: usize| speculation(PAYS_ALONE, |it| it.points[point].preempted = true);
    check(&preempting(2), &["speculation is inconclusive at batch 1"], &["should give"]);
    check(&preempting(7), &["gives 1.25×", "Larger batches are inconclusive"], &["no k pays"]);
}

#[test]
fn without_a_draft_model_drafts_are_free_and_said_to_be() {
    let record = speculation(PAYS_ALONE, |record| {
        record.points.retain(|point| !point.is_draft());
        record.drafting.as_mut().unwrap().draft = None;
    });
    let said = ["Drafts are taken to be free", "the best k, 4, should give ~161 tokens/s"];
    check(&record, &said, &["draft model,"]);
    assert!(fixtures::words_of(&crate::report::svg(&record)).contains("taken to be free"));
}

#[test]
fn a_damaged_record_is_refused() {
    let record = speculation(PAYS_ALONE, |_| ());
    assert_eq!(fixtures::read_back(&record).as_ref(), Ok(&record));
    let damages: [fn(&mut Record); 7] = [
        |record| record.drafting = None,
        |record| record.drafting.as_mut().unwrap().draft = None,
        |record| record.drafting.as_mut().unwrap().assumed_acceptance = 7.0,
        |record| record.findings.speculation[0].batches.clear(),
        |record| record.findings.speculation[0].batches[0].plain = 8,
        |record| record.findings.speculation[0].batches[0].draft = Some(8),
        |record| record.findings.speculation[0].batches[0].cycles[0].point = 8,
    ];
    fixtures::assert_refused(&record, &damages);
}
