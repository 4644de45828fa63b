//! Each way in which what ran is not quite the model that was named.

use itertools::Itertools;

use crate::record::{ModelSummary, Record};
use crate::report::steps::Step;
use crate::report::words;

pub struct Notice {
    /// For the foot of a chart.
    pub in_brief: String,
    pub in_full: String,
}

pub fn find(record: &Record) -> Vec<Notice> {
    let Some(model) = &record.model else { return vec![] };
    let steps = record.points.iter().filter_map(Step::of).collect_vec();
    let notices = [
        too_big(record, &steps),
        layers(model, &steps),
        pool(model, &steps),
        stand_in(model, &steps),
        untrained(model, &steps),
    ];
    notices.into_iter().flatten().collect()
}

/// `2`, or `2 to 4`.
fn range(counts: impl Iterator<Item = usize>) -> Option<String> {
    let (least, most) = counts.minmax().into_option()?;
    Some(if least == most { most.to_string() } else { format!("{least} to {most}") })
}

fn layers(model: &ModelSummary, steps: &[Step]) -> Option<Notice> {
    let run = range(steps.iter().map(|step| step.model.layers_run).filter(|&n| n < model.layers))?;
    let in_brief = format!("Extrapolated from {run} of {} layers.", model.layers);
    let in_full = format!("{in_brief} Figures marked ~ are scaled up; --layers all runs them all.");
    Some(Notice { in_brief, in_full })
}

fn pool(model: &ModelSummary, steps: &[Step]) -> Option<Notice> {
    let held = range(steps.iter().filter_map(|step| step.model.expert_pool))?;
    let in_brief = format!("A pool of {held} experts stood in for a layer's {}.", model.experts?);
    let in_full = format!("{in_brief} A step still reads one of them for each expert it touches.");
    Some(Notice { in_brief, in_full })
}

fn too_big(record: &Record, steps: &[Step]) -> Option<Notice> {
    let misfits = steps.iter().filter(|step| !step.model.fits).collect_vec();
    let least = misfits.iter().map(|step| step.model.footprint_bytes).min()?;
    let in_brief = if misfits.len() == steps.len() {
        "The whole model would not fit this machine.".into()
    } else {
        format!(
            "The whole model would not fit this machine at {} of {} steps.",
            misfits.len(),
            steps.len()
        )
    };
    let in_full = format!(
        "{in_brief} Weights and KV cache take {least}{}, and it has {}. Those speeds are what it \
         would reach with enough memory.",
        if misfits.len() > 1 { " or more" } else { "" },
        record.machine.memory_bytes,
    );
    Some(Notice { in_brief, in_full })
}

fn untrained(model: &ModelSummary, steps: &[Step]) -> Option<Notice> {
    // A decode step is named by its cache, so one at exactly the trained length passes.
    let lengths = steps.iter().map(|step| step.model.context.max(step.model.new_tokens));
    let longest = lengths.max().filter(|&longest| longest > model.trained_context)?;
    let in_brief = format!(
        "A context of {longest} is past the {} that the model was trained on.",
        model.trained_context
    );
    let in_full = format!("{in_brief} The speed holds, but the real model's answers may not.");
    Some(Notice { in_brief, in_full })
}

fn stand_in(model: &ModelSummary, steps: &[Step]) -> Option<Notice> {
    let stored = words::name(model.stored_as.as_ref()?);
    let run = steps.iter().unique_by(|step| step.point.format).collect_vec();
    let formats = words::list(run.iter().map(|step| step.point.format));
    let sizes = words::list(run.iter().map(|step| step.model.weight_bytes));
    let in_file = model.stored_bytes.map(|bytes| format!(", against {bytes} in the file"));
    let in_brief = format!("The file is {stored}; {formats} stood in for it.");
    let in_full = format!("{in_brief} The weights take {sizes}{}.", in_file.unwrap_or_default());
    Some(Notice { in_brief, in_full }).filter(|_| !run.is_empty())
}
