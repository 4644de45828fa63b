//! Whether speculation pays, with how many drafts, and up to which batch.

use itertools::{Itertools, chain};

use super::{Batch, Setting, chance};
use crate::record::{Drafting, Record, Source};
use crate::report::document::Note;
use crate::report::{figures, words};

pub fn headline(drafting: &Drafting, setting: &Setting) -> String {
    let first = setting.first();
    let outcome = match first.fastest() {
        Some(trial) if first.is_sound() && first.pays() => format!("gives {}", trial.speed_up()),
        Some(_) if first.is_sound() => "does not pay".into(),
        _ => "is inconclusive".into(),
    };
    let assumed = chance(drafting.assumed_acceptance);
    format!(
        "if {assumed} of drafts are accepted, speculation {outcome} at batch {}",
        first.found.batch
    )
}

pub fn sentences(record: &Record, drafting: &Drafting, setting: &Setting) -> Vec<String> {
    let first = setting.first();
    let headline = words::capitalised(&headline(drafting, setting));
    let Some(trial) = first.fastest().filter(|_| first.is_sound()) else {
        return vec![format!("{headline}: its steps were disturbed. Run it on an idle machine.")];
    };
    let (k, expected, plain) = (trial.cycle.k, trial.expected_speed(), first.plain.throughput());
    let gain =
        format!("{headline}: the best k, {k}, should give {expected} tokens/s against {plain}.");
    let break_even = match trial.cycle.break_even_acceptance {
        Some(share) => format!("It breaks even at {:.0}% acceptance.", 100.0 * share),
        None => "No acceptance would make it break even.".into(),
    };
    chain!([gain, break_even], reach(setting), draft(record, first)).collect()
}

/// What becomes of the gain at larger batches.
fn reach(setting: &Setting) -> Option<String> {
    let top = setting.batches[1..].last()?.found.batch;
    Some(match setting.found.stops_paying_at_batch {
        _ if !setting.batches.iter().all(|batch| batch.is_sound()) => {
            "Larger batches are inconclusive: some steps were disturbed. Try an idle machine."
                .into()
        }
        Some(batch) => format!("From batch {batch} on, no k pays."),
        None => format!("It pays at batch {top}, the largest that ran."),
    })
}

fn draft(record: &Record, Batch { plain, draft, .. }: Batch) -> Option<String> {
    let (step, model) = (draft?, record.drafting.as_ref()?.draft.as_ref()?);
    Some(format!(
        "A step of the draft model, {}, takes {}: {} of a plain step's {}.",
        words::name(&model.name),
        step.marked(step.point.seconds),
        words::percent(figures::ratio(step.point.seconds, plain.point.seconds)),
        plain.marked(plain.point.seconds),
    ))
}

/// What the figures rest on.
pub fn caveats(record: &Record, drafting: &Drafting) -> Vec<Note> {
    let assumed = Note::caveat(
        format!("The acceptance of {} is assumed.", chance(drafting.assumed_acceptance)),
        "Random weights cannot show it: pass your own engine's as --acceptance.",
    );
    let free = drafting.draft.is_none().then(|| {
        let rest =
            "So the gains are the most that any drafter could give; --draft times a real one.";
        Note::caveat("Drafts are taken to be free.", rest)
    });
    let foreign = (!drafting.same_vocabulary).then(|| {
        let rest = "Its time holds, but engines may refuse the pair.";
        Note::caveat("The draft model's vocabulary differs in size.", rest)
    });
    let batches = Setting::all(record).flat_map(|it| it.batches);
    let drafts = batches.filter_map(|batch| Some((batch.plain, batch.draft?))).collect_vec();
    let scaled = drafts
        .iter()
        .any(|(_, it)| it.point.source == Source::Extrapolated)
        .then(|| Note::caveat("The draft's step is extrapolated.", "Only some of its layers ran."));
    let memory = record.machine.memory_bytes.0;
    let crowds = drafts.iter().any(|(plain, draft)| {
        plain.model.fits
            && plain.model.footprint_bytes.0.saturating_add(draft.model.footprint_bytes.0) > memory
    });
    let too_big = crowds.then(|| {
        let rest = "The model alone would, at some of the steps that ran.";
        Note::caveat("Both models together would not fit this machine.", rest)
    });
    chain!([assumed], free, foreign, scaled, too_big).collect()
}
