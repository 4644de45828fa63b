//! Each way in which what ran is not quite the model that was named.

use itertools::Itertools;

use crate::format::Format;
use crate::record::{ModelSummary, Point, Record};
use crate::report::document::Note;
use crate::report::words::{self, range};
use crate::units::Bytes;

/// How the model ran at one point.
struct Ran {
    format: Format,
    layers_run: usize,
    expert_pool: Option<usize>,
    weight_bytes: Bytes,
    footprint_bytes: Bytes,
    fits: bool,
    length: usize,
}

impl Ran {
    fn in_step(point: &Point) -> Option<Self> {
        let step = point.model.as_ref().filter(|_| !point.is_draft())?;
        Some(Self {
            format: point.format,
            layers_run: step.layers_run,
            expert_pool: step.expert_pool,
            weight_bytes: step.weight_bytes,
            footprint_bytes: step.footprint_bytes,
            fits: step.fits,
            // A decode step is named by its cache, so one at exactly the trained length passes.
            length: step.context.max(step.new_tokens),
        })
    }

    /// Every policy runs it alike.
    fn in_service(record: &Record) -> Option<Self> {
        let (serving, point) = (record.serving?, record.points.first()?);
        let service = point.service.as_ref()?;
        Some(Self {
            format: point.format,
            layers_run: service.layers_run,
            expert_pool: service.expert_pool,
            weight_bytes: serving.weight_bytes,
            footprint_bytes: Bytes(
                serving.weight_bytes.0.saturating_add(serving.kv_budget_bytes.0),
            ),
            fits: serving.fits,
            length: serving.traffic.prompt.most.saturating_add(serving.traffic.output.most),
        })
    }
}

pub fn notes(record: &Record) -> Vec<Note> {
    let Some(model) = &record.model else { return vec![] };
    let steps =
        record.points.iter().filter_map(Ran::in_step).chain(Ran::in_service(record)).collect_vec();
    let notes = [
        too_big(record, &steps),
        layers(model, &steps),
        pool(model, &steps),
        stand_in(model, &steps),
        untrained(model, &steps),
    ];
    notes.into_iter().flatten().collect()
}

fn layers(model: &ModelSummary, steps: &[Ran]) -> Option<Note> {
    let run = range(steps.iter().map(|step| step.layers_run).filter(|&n| n < model.layers))?;
    let brief = format!("Extrapolated from {run} of {} layers (marked ~).", model.layers);
    Some(Note::caveat(brief, "--layers all runs them all."))
}

fn pool(model: &ModelSummary, steps: &[Ran]) -> Option<Note> {
    let held = range(steps.iter().filter_map(|step| step.expert_pool))?;
    let brief = format!("A pool of {held} experts stood in for a layer's {}.", model.experts?);
    Some(Note::caveat(brief, "A step still reads one of them for each expert it touches."))
}

fn too_big(record: &Record, steps: &[Ran]) -> Option<Note> {
    let misfits = steps.iter().filter(|step| !step.fits).collect_vec();
    let least = misfits.iter().map(|step| step.footprint_bytes).min()?;
    let brief = if misfits.len() == steps.len() {
        "The whole model would not fit this machine.".into()
    } else {
        format!(
            "The whole model would not fit this machine at {} of {} steps.",
            misfits.len(),
            steps.len()
        )
    };
    let rest = format!(
        "Weights and KV cache take {least}{}, and it has {}. Those speeds are what it \
         would reach with enough memory.",
        if misfits.len() > 1 { " or more" } else { "" },
        record.machine.memory_bytes,
    );
    Some(Note::caveat(brief, rest))
}

fn untrained(model: &ModelSummary, steps: &[Ran]) -> Option<Note> {
    let lengths = steps.iter().map(|step| step.length);
    let longest = lengths.max().filter(|&longest| longest > model.trained_context)?;
    let brief = format!(
        "A context of {longest} is past the {} that the model was trained on.",
        model.trained_context
    );
    Some(Note::caveat(brief, "The speed holds, but the real model's answers may not."))
}

fn stand_in(model: &ModelSummary, steps: &[Ran]) -> Option<Note> {
    let stored = words::name(model.stored_as.as_ref()?);
    let run = steps.iter().unique_by(|step| step.format).collect_vec();
    let formats = words::list(run.iter().map(|step| step.format));
    let sizes = words::list(run.iter().map(|step| step.weight_bytes));
    let in_file = model.stored_bytes.map(|bytes| format!(", against {bytes} in the file"));
    let brief = format!("The file is {stored}; {formats} stood in for it.");
    let rest = format!("The weights take {sizes}{}.", in_file.unwrap_or_default());
    Some(Note::caveat(brief, rest)).filter(|_| !run.is_empty())
}
