//! The likely speeds of built-in devices, against what owners of llama.cpp have published.
//!
//! `cargo test --test calibration -- --nocapture` prints the fit and its errors.

use std::fs;

use itertools::Itertools;
use ridgewalk::experiment::{Predict, Settings};
use ridgewalk::format::Encoding;
use ridgewalk::input::{read_device, read_model};
use ridgewalk::machine::Machine;
use ridgewalk::model::Model;
use ridgewalk::record::{Backend, PlacedPoint, Record};
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct Published {
    device: String,
    model: String,
    format: String,
    size_gib: f64,
    prompt: usize,
    prompt_speed: f64,
    depth: usize,
    decode_speed: f64,
}

/// A published row, and ridgewalk's answer to the same question: decode, and then prefill.
struct Row {
    published: Published,
    record: Record,
}

fn model(name: &str) -> Model {
    let (family, [layers, hidden, heads, kv_heads, mlp, vocabulary]) = match name {
        "llama-2-7b" => ("llama", [32, 4096, 32, 32, 11008, 32000]),
        "qwen2.5-7b" => ("qwen2", [28, 3584, 28, 4, 18944, 152064]),
        preset => return read_model(preset).unwrap(),
    };
    let config = json!({
        "model_type": family, "num_hidden_layers": layers, "hidden_size": hidden,
        "num_attention_heads": heads, "num_key_value_heads": kv_heads,
        "intermediate_size": mlp, "vocab_size": vocabulary,
    });
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("config.json"), config.to_string()).unwrap();
    read_model(folder.path().to_str().unwrap()).unwrap()
}

fn rows() -> Vec<Row> {
    let machine = Machine::detect();
    let answer = |published: Published| {
        let model = model(&published.model);
        let parameters = model.architecture.lower().unwrap().parameters() as f64;
        let predict = Predict {
            devices: vec![read_device(&published.device).unwrap()],
            formats: vec![Encoding::Bits(published.size_gib * 2f64.powi(33) / parameters)],
            contexts: vec![published.depth],
            prompts: Some(vec![published.prompt]),
            ..Predict::new(model)
        };
        let record = predict.run(&machine, &Settings::for_machine(&machine), &|_| ()).unwrap();
        Row { published, record }
    };
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(b'\t')
        .comment(Some(b'#'))
        .from_reader(&include_bytes!("data/published.tsv")[..]);
    reader.deserialize().map(Result::unwrap).map(answer).collect()
}

/// The reciprocal of the share of bandwidth, and the seconds for a layer under CUDA and under Metal.
type Fit = [f64; 3];

impl Row {
    /// What multiplies each parameter, as a share of the published time.
    fn terms(&self) -> Fit {
        let (roofs, model) = (&self.record.roofs[0], self.record.model.as_ref().unwrap());
        let on = |backend| f64::from(roofs.profile.as_ref().unwrap().backend == Some(backend));
        let reading = (self.record.placed[0].cost.bytes / roofs.memory_bytes_per_second).0;
        let layers = model.layers as f64;
        [reading, layers * on(Backend::Cuda), layers * on(Backend::Metal)]
            .map(|term| term * self.published.decode_speed)
    }

    /// The published speed over the fitted one.
    fn ratio(&self, fit: Fit) -> f64 {
        self.terms().iter().zip(fit).map(|(term, parameter)| term * parameter).sum()
    }
}

/// Least squares on the relative error. No row has both backends, so each layer's cost has a closed form.
fn fit(rows: &[&Row]) -> Fit {
    let terms = rows.iter().map(|row| row.terms()).collect_vec();
    let dot = |a: usize, b: usize| terms.iter().map(|row| row[a] * row[b]).sum::<f64>();
    let sum = |a: usize| terms.iter().map(|row| row[a]).sum::<f64>();
    let less_layers = |whole: f64, part: &dyn Fn(usize) -> f64| {
        whole - (1..3).map(|k| dot(0, k) * part(k) / dot(k, k)).sum::<f64>()
    };
    let reading = less_layers(sum(0), &sum) / less_layers(dot(0, 0), &|k| dot(0, k));
    let layer = |k| (sum(k) - reading * dot(0, k)) / dot(k, k);
    [reading, layer(1), layer(2)]
}

/// By nearest rank.
fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let sorted = values.into_iter().sorted_by(f64::total_cmp).collect_vec();
    sorted[(share * (sorted.len() - 1) as f64).round() as usize]
}

fn range(rows: &[&Row], fit: Fit) -> [f64; 2] {
    [0.05, 0.95].map(|share| quantile(rows.iter().map(|row| row.ratio(fit)), share))
}

fn speed(point: &PlacedPoint) -> Option<f64> {
    point.step.as_ref().unwrap().tokens_per_second
}

fn in_range(point: &PlacedPoint, speed: f64) -> bool {
    let range = point.forecast.unwrap().tokens_per_second_range.unwrap();
    (range.low..=range.high).contains(&speed)
}

#[test]
fn the_likely_speeds_are_those_of_the_fit() {
    let rows = rows();
    let all = rows.iter().collect_vec();
    let (fit, mut covered) = (fit(&all), 0);
    let range = range(&all, fit);
    let errors = || rows.iter().map(|row| (1.0 / row.ratio(fit) - 1.0).abs());
    let [median, worst] = [0.5, 1.0].map(|share| quantile(errors(), share));
    println!("share {:.3}, layers {:.3e} and {:.3e} s", 1.0 / fit[0], fit[1], fit[2]);
    println!("range {range:.3?}, median error {median:.3}, worst {worst:.3}");
    for row in &rows {
        let (point, published) = (&row.record.placed[0], row.published.decode_speed);
        let likely = speed(point).unwrap();
        assert!((published / likely / row.ratio(fit) - 1.0).abs() < 0.01, "{likely} {published}");
        let low = point.forecast.unwrap().tokens_per_second_range.unwrap().low;
        assert!((low / likely - range[0]).abs() < 0.01);
        covered += usize::from(in_range(point, published));
    }
    println!("the range covers {covered} of {}", rows.len());
    assert!(5 * covered >= 4 * rows.len());
}

#[test]
fn a_device_that_is_left_out_of_the_fit_is_still_predicted() {
    let rows = rows();
    let all = rows.iter().collect_vec();
    let shipped = range(&all, fit(&all));
    let left_out = |row: &Row| {
        let others = rows.iter().filter(|it| it.published.device != row.published.device);
        let others = others.collect_vec();
        let fit = fit(&others);
        let ratio = row.ratio(fit);
        let ranges = [shipped, range(&others, fit)];
        ((1.0 / ratio - 1.0).abs(), ranges.map(|[low, high]| (low..=high).contains(&ratio)))
    };
    let (errors, inside): (Vec<_>, Vec<_>) = rows.iter().map(left_out).unzip();
    let [covered, strictly] = [0, 1].map(|it| inside.iter().filter(|inside| inside[it]).count());
    let [median, worst] = [0.5, 1.0].map(|share| quantile(errors.iter().copied(), share));
    println!("left out: median error {median:.3}, worst {worst:.3}, {covered} in range");
    println!("{strictly} are in a range whose width is also found without their device");
    assert!(median <= 0.12 && 5 * covered >= 4 * rows.len());
}

#[test]
fn no_published_speed_beats_its_ceiling() {
    for Row { published, record } in rows() {
        let ceiling =
            |it: usize| record.placed[it].step.as_ref().unwrap().ceiling_tokens_per_second;
        assert!(published.decode_speed < ceiling(0).unwrap(), "{}", published.device);
        assert!(ceiling(1).is_none_or(|ceiling| published.prompt_speed < ceiling));
    }
}

#[test]
fn prompts_are_centred_on_the_published_ones_and_their_range_takes_in_all() {
    let rows = rows();
    let timed = rows.iter().filter(|row| speed(&row.record.placed[1]).is_some()).collect_vec();
    assert_eq!(timed.len(), 8);
    let ratio = |row: &Row| row.published.prompt_speed / speed(&row.record.placed[1]).unwrap();
    let by_kind = timed.iter().into_group_map_by(|row| row.published.format == "F16");
    let centres = by_kind.into_iter().map(|(is_float, rows)| {
        let ratios = rows.iter().map(|row| ratio(row)).collect_vec();
        println!("prompts, float {is_float}: published over likely {ratios:.2?}");
        ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64)
    });
    let centres = centres.collect_vec();
    assert!(centres.iter().all(|centre| (centre - 1.0).abs() < 0.02), "{centres:?}");
    assert!(timed.iter().all(|row| in_range(&row.record.placed[1], row.published.prompt_speed)));
}
