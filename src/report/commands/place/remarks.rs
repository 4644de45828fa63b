//! What was left out, assumed or not checked, in sentences.

use crate::record::{Record, Remark};
use crate::report::document::Passage;
use crate::report::words;

/// Those that could make a figure wrong are warnings.
pub fn passages(record: &Record) -> impl Iterator<Item = Passage> {
    let has_experts = record.model.as_ref().is_some_and(|model| model.experts.is_some());
    record.findings.remarks.iter().map(move |remark| match remark {
        Remark::LeftOut { tests, first, reason } => {
            let (first, reason) = (words::name(first), words::clip(&words::printable(reason), 400));
            Passage::Warning(match tests {
                1 => format!("One test is left out: {first} {reason}."),
                _ => format!("{tests} tests are left out. The first, {first}, {reason}."),
            })
        }
        Remark::AssumedWeights => Passage::Warning(
            "The file does not say how the weights were stored, so they are counted as f16. If they \
             were quantised, every share here is wrong: give the GGUF file as --model, or --format \
             or --bits."
                .into(),
        ),
        Remark::EvenBits if has_experts => Passage::Warning(
            "The file's model size is spread evenly over the weights. Experts are often stored \
             narrower than the rest, which makes these bytes too few: give the GGUF file as --model."
                .into(),
        ),
        Remark::EvenBits => Passage::Detail(
            "The file's model size is spread evenly over the weights. Give the GGUF file as --model \
             for the true bytes of each tensor."
                .into(),
        ),
        Remark::UncheckedDevice { ran_on: Some(name) } => Passage::Warning(format!(
            "The tests ran on {}. The shares hold only if these roofs are its own.",
            words::long_name(name)
        )),
        Remark::UncheckedDevice { ran_on: None } => Passage::Detail(
            "The file does not say what it ran on. If it was not this device, name the right one \
             with --device."
                .into(),
        ),
        Remark::UncheckedModel => {
            Passage::Detail("The file does not name its model, so --model is taken on trust.".into())
        }
        Remark::AssumedCache => Passage::Detail(
            "The cache is counted as f16, llama.cpp's default. Give any other as --kv-format.".into(),
        ),
        Remark::Unused { option } => Passage::Detail(format!(
            "{} has no effect on this kind of file, which gives its own figures.",
            words::name(option)
        )),
    })
}

/// What must travel with the chart.
pub fn caveats(record: &Record) -> Option<String> {
    let assumed = record.findings.remarks.contains(&Remark::AssumedWeights);
    assumed.then(|| "The weights are assumed to be f16.".into())
}
