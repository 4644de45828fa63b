//! Each disturbance is told with its cause and its remedy.

use crate::record::{Disturbance, Record};
use crate::report::fixtures::{self, PAYS_ALONE, Sweep, check, check_text, verbose};
use crate::report::svg;

fn disturbed(disturbances: impl IntoIterator<Item = Disturbance>) -> Record {
    let mut record = Sweep::default().record();
    record.findings.disturbances.extend(disturbances);
    record
}

const SCATTER: Disturbance = Disturbance::Scatter { roofs: 0, spread: 0.18 };

fn above(activations_explain: bool) -> Disturbance {
    Disturbance::AboveRoof { point: 0, activations_explain }
}

#[test]
fn a_serious_one_is_a_warning_on_the_screen_and_on_the_slide() {
    let preempted = |probes, fewer_threads| Disturbance::Preempted {
        roofs: 0,
        points: vec![8, 9],
        probes,
        fewer_threads,
    };
    let cases = [
        (SCATTER, "scatter by ±18%", "Close other programs"),
        (Disturbance::SmallPool { times_cache: 1.5 }, "Memory was short", "Free some memory"),
        (above(false), "for matmul f32 at batch 1", "probed too low"),
        (preempted(false, Some(1)), "so 2 points are too slow (marked !).", "or use --threads 1"),
        (preempted(true, None), "and a roof is too low", "programs and run again"),
        (
            Disturbance::TooManyThreads { roofs: 0, cpus: 1 },
            "2 threads shared 1 CPU",
            "--threads 1",
        ),
    ];
    for (disturbance, cause, remedy) in cases {
        let record = disturbed([disturbance]);
        check(&record, &["Warning:", cause, remedy], &[]);
        check_text(&fixtures::words_of(&svg(&record)), &["In a disturbed run", cause], &[]);
    }
}

#[test]
fn an_explained_one_is_only_noted() {
    let cases = [
        (above(true), "Activations count as traffic"),
        (
            Disturbance::SlowRounds { roofs: 0, left_out: 3, slowest_pace: 0.55 },
            "leave out 3 rounds",
        ),
        (Disturbance::PaceFell { roofs: 0, left_out: 2, pace: 0.7 }, "70% of its first pace"),
        (Disturbance::Contended { roofs: 0, cpu_share: 0.6 }, "took 40% of the CPUs' time"),
    ];
    for (disturbance, cause) in cases {
        check_text(&verbose(&disturbed([disturbance])), &[cause], &["Warning"]);
    }
}

#[test]
fn too_many_threads_leave_other_programs_unblamed() {
    let record = disturbed([Disturbance::TooManyThreads { roofs: 0, cpus: 1 }, SCATTER]);
    check(&record, &["±18%. Use --threads 1."], &["other programs"]);
}

#[test]
fn a_draft_models_point_is_not_named_as_the_targets() {
    let mut record = fixtures::speculation(PAYS_ALONE, |_| ());
    assert!(record.points[0].is_draft());
    record.findings.disturbances = vec![above(false)];
    check(&record, &["for the draft model, q4_0"], &[]);
}
