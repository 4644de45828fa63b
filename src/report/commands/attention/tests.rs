use crate::record::{Command, Phase, Record};
use crate::report::fixtures::{self, Attention, check, check_text, verbose};
use crate::units::Bytes;

#[test]
fn the_tour_says_what_moves_attention() {
    let said = [
        "Batching leaves attention at 0.999 FLOP/byte (MHA)",
        "batch 16 has the same throughput as batch 1, within noise",
        "The ridge is 10.2 FLOP/byte",
        "the throughput of MHA",
        "q8_0 has 1.78× the throughput of f16",
        "In prefill, flash has",
    ];
    check(&Attention::tour(), &said, &["knee", "matvec"]);
    let said = ["GQA 32:8 0.999 3.98 3.98×", "naive (logical bytes)", "512 MiB"];
    check_text(&verbose(&Attention::tour()), &said, &[]);
}

fn fusion(change: impl FnOnce(&mut Record)) -> Record {
    let kernels = vec!["flash", "naive"];
    let mut record =
        Attention { kernels, phases: vec![Phase::Prefill], ..Attention::default() }.record();
    change(&mut record);
    fixtures::concluded(record)
}

#[test]
fn attention_is_reported_as_measured_even_against_expectation() {
    let slower = fusion(|record| record.points[0].seconds = record.points[1].seconds * 2.0);
    check(&slower, &["flash has 0.50× the throughput of naive"], &[]);
    let preempted = fusion(|record| record.points[1].preempted = true);
    check(
        &preempted,
        &["flash against naive is inconclusive", "lost their CPUs", "idle machine"],
        &["flash has"],
    );
}

#[test]
fn one_point_claims_only_where_it_stands() {
    let said = ["Attention is memory-bound in decode", "92% of the memory roof (MBU)"];
    check(&Attention::default().record(), &said, &["atching", "the throughput of"]);
}

#[test]
fn a_saved_tour_reads_back_unless_it_is_damaged() {
    let read_back = |damage: fn(&mut Record)| {
        let mut record = Attention::tour();
        damage(&mut record);
        fixtures::read_back(&record)
    };
    assert_eq!(read_back(|_| ()).unwrap().points[0].attention.unwrap().span.context, 2048);
    let damages: [fn(&mut Record); 7] = [
        |record| record.command = Command::Sweep,
        |record| record.points[0].attention = None,
        |record| record.points[0].attention.as_mut().unwrap().layer.kv_heads = 0,
        |record| record.points[0].attention.as_mut().unwrap().span.new_tokens = 4096,
        |record| record.points[0].attention.as_mut().unwrap().score_bytes = Bytes(u64::MAX),
        |record| record.findings.contrasts[0].base = record.points.len(),
        |record| record.findings.contrasts[0].speed_up = 0.0,
    ];
    for damage in damages {
        assert!(read_back(damage).unwrap_err().contains("is damaged"));
    }
}
