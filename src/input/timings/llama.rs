//! The tests in the output of llama.cpp's two benchmarks.

use super::rows::Row;
use super::{MAX_THREADS, Problem, SECONDS};
use crate::format::Encoding;
use crate::input::gguf;
use crate::model::Load;
use crate::units::{Bytes, Seconds};

const MAX_TOKENS: usize = Load::MAX_TOKENS;
const MAX_SEQUENCES: usize = 1 << 16;

/// One timed test of a whole model.
#[derive(Clone, Debug, PartialEq)]
pub struct EngineTest {
    /// Where it is in its file, such as `line 3`.
    pub place: String,
    pub threads: usize,
    pub work: Work,
    /// Of the whole test, as the mean of its repetitions.
    pub seconds: Seconds,
    /// `llama-batched-bench` records none.
    pub setting: Option<Setting>,
}

/// The tokens that a test is timed on: a prompt for each sequence, and then one token at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Work {
    pub sequences: usize,
    /// Tokens in each sequence's cache before the clock starts.
    pub depth: usize,
    /// Whether the sequences read one copy of those.
    pub shared_depth: bool,
    pub prompt: usize,
    pub generated: usize,
    /// The most tokens in a call of the engine.
    pub call_tokens: usize,
    /// The most tokens in a pass over the weights.
    pub pass_tokens: usize,
    /// Whether each call of a prompt ends with logits, and not only the last.
    pub logits_each_call: bool,
}

/// What `llama-bench` says that it ran, and on what.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    /// Empty if the engine could not tell.
    pub cpu: String,
    /// `None` if no GPU took part.
    pub gpu: Option<Offload>,
    /// Such as `llama 1B Q4_K - Medium`.
    pub model: String,
    pub parameters: f64,
    pub weight_bytes: Bytes,
    pub keys: CacheType,
    pub values: CacheType,
    /// Whether it made embeddings in place of tokens.
    pub embeddings: bool,
}

/// A GPU's part in a test.
#[derive(Clone, Debug, PartialEq)]
pub struct Offload {
    /// The GPU's name, or else its backend's.
    pub name: String,
    /// The layers that it held, of which the output is one. `None` is all.
    pub layers: Option<usize>,
    /// Whether some tensors or the cache were elsewhere.
    pub shared: bool,
}

/// One of ggml's types.
#[derive(Clone, Debug, PartialEq)]
pub struct CacheType {
    pub name: String,
    pub encoding: Encoding,
}

/// One row of `llama-bench`.
pub fn bench(row: &Row) -> Result<EngineTest, Problem> {
    let work = Work {
        depth: row.optional_count("n_depth", 0..=MAX_TOKENS)?.unwrap_or(0),
        prompt: row.count("n_prompt", 0..=MAX_TOKENS)?,
        generated: row.count("n_gen", 0..=MAX_TOKENS)?,
        logits_each_call: true,
        ..no_work(row)?
    };
    if work.prompt + work.generated == 0 {
        return Err(row.fault("n_gen", "and n_prompt are both 0, so nothing was timed"));
    }
    let setting = Setting {
        cpu: row.text("cpu_info").filter(|&name| name != "CPU").unwrap_or_default().to_owned(),
        gpu: offload(row, work)?,
        model: row.text("model_type").unwrap_or_default().to_owned(),
        parameters: row.number("model_n_params", 1.0..=1e14)?,
        weight_bytes: Bytes(row.number("model_size", 1.0..=1e15)? as u64),
        keys: cache_type(row, "type_k")?,
        values: cache_type(row, "type_v")?,
        embeddings: row.is_on("embeddings"),
    };
    Ok(EngineTest {
        place: row.place.clone(),
        threads: row.count("n_threads", 1..=MAX_THREADS)?,
        work,
        seconds: Seconds(row.number("avg_ns", 1e3..=1e16)? / 1e9),
        setting: Some(setting),
    })
}

/// One row of `llama-batched-bench`, which times the prompts and the generation apart.
pub fn batched_bench(row: &Row) -> Result<Vec<EngineTest>, Problem> {
    let prompt = row.count("pp", 0..=MAX_TOKENS)?;
    let generated = row.count("tg", 0..=MAX_TOKENS)?;
    let sequences = row.count("pl", 1..=MAX_SEQUENCES)?;
    if prompt + generated == 0 {
        return Err(row.fault("tg", "and pp are both 0, so nothing was timed"));
    }
    let shared = row.is_on("is_pp_shared");
    // Only its count of cells shows whether the cache holds a shared prompt once, or a copy for each sequence.
    let cells = row.optional_count("n_kv", 0..=u32::MAX as usize)?;
    let held_once = shared && sequences > 1 && cells == Some(prompt + sequences * generated);
    let prefill = Work { sequences: if shared { 1 } else { sequences }, prompt, ..no_work(row)? };
    let decode =
        Work { sequences, depth: prompt, shared_depth: held_once, generated, ..no_work(row)? };

    let single = row.count("n_threads", 1..=MAX_THREADS)?;
    let batched = row.optional_count("n_threads_batch", 1..=MAX_THREADS)?.unwrap_or(single);
    let test = |(work, time): (Work, &str)| {
        // The engine takes its batch threads for any pass of more than one token.
        let tokens = (work.sequences * work.prompt.max(1)).min(work.pass_tokens);
        Ok(EngineTest {
            place: row.place.clone(),
            threads: if tokens > 1 { batched } else { single },
            work,
            seconds: Seconds(row.number(time, SECONDS)?),
            setting: None,
        })
    };
    let phases = [(prefill, "t_pp"), (decode, "t_tg")].into_iter();
    phases.filter(|(work, _)| work.prompt + work.generated > 0).map(test).collect()
}

fn no_work(row: &Row) -> Result<Work, Problem> {
    let call_tokens = row.count("n_batch", 1..=MAX_TOKENS)?;
    // The engine reads 0 as no limit of its own.
    let pass_tokens = row.optional_count("n_ubatch", 0..=MAX_TOKENS)?.filter(|&limit| limit > 0);
    Ok(Work {
        sequences: 1,
        depth: 0,
        shared_depth: false,
        prompt: 0,
        generated: 0,
        call_tokens,
        pass_tokens: pass_tokens.map_or(call_tokens, |limit| limit.min(call_tokens)),
        logits_each_call: false,
    })
}

fn cache_type(row: &Row, column: &str) -> Result<CacheType, Problem> {
    let name = row.text(column).unwrap_or("f16").to_lowercase();
    let bits =
        gguf::type_bits(&name).ok_or_else(|| row.fault(column, "is not a type of ggml's"))?;
    Ok(CacheType { encoding: name.parse().map_or(Encoding::Bits(bits), Encoding::Format), name })
}

fn offload(row: &Row, work: Work) -> Result<Option<Offload>, Problem> {
    /// With no layer of its own, a GPU still takes the products of passes this large.
    const LENT_FROM: usize = 32;
    let backends = row.text("backends").unwrap_or_default();
    let accelerates = |backend: &&str| !["", "CPU", "BLAS", "ZenDNN"].contains(&backend.trim());
    // Before there was a list of backends, each had a column.
    let backend = backends.split(',').find(accelerates).or(row.is_on("metal").then_some("Metal"));
    let devices = row.text("devices").unwrap_or("auto");
    let Some(names) = row.text("gpu_info").filter(|_| devices != "none").or(backend) else {
        return Ok(None);
    };
    let layers = row.number("n_gpu_layers", -1e9..=1e9)?;
    let lent = work.prompt.min(work.pass_tokens) >= LENT_FROM && !row.is_on("no_op_offload");
    if devices == "none" || (layers == 0.0 && !lent) {
        return Ok(None);
    }

    // Names are joined with a comma, which some also hold between brackets.
    let mut depth = 0;
    let between_names = |c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    };
    let names: Vec<_> = names.split(between_names).map(str::trim).collect();
    let chosen = if names.len() == 1 {
        Some(0)
    } else if devices != "auto" {
        // Such as `CUDA1`. A list of them is joined with slashes.
        devices.trim_start_matches(char::is_alphabetic).parse().ok()
    } else if row.text("split_mode") == Some("none") {
        row.optional_count("main_gpu", 0..=MAX_THREADS)?
    } else {
        None
    };
    let name = chosen.and_then(|index| names.get(index));
    let shared = name.is_none()
        || backends.contains("RPC")
        || row.is_on("no_kv_offload")
        || row.text("n_cpu_moe").is_some_and(|layers| layers != "0")
        || row.text("tensor_buft_overrides").is_some_and(|rules| rules != "none");
    Ok(Some(Offload {
        name: name.map_or_else(|| names.join(" and "), |&name| name.to_owned()),
        layers: (layers >= 0.0).then_some(layers as usize),
        shared,
    }))
}
