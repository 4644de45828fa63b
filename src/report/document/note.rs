//! What a reader should know besides the answer.

#[derive(Clone)]
pub struct Note {
    pub weight: Weight,
    /// A sentence that stands alone.
    pub brief: String,
    /// Its cause or its remedy, where there is room. It may be empty.
    pub rest: String,
}

/// Warnings and caveats go wherever the answer or a chart goes, at least in brief.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Weight {
    /// A reason to distrust the figures.
    Warning,
    /// What the figures are, or assume: extrapolated, predicted, rough.
    Caveat,
    /// For `--verbose` and the page.
    Detail,
}

impl Note {
    pub fn warning(brief: impl Into<String>, rest: impl Into<String>) -> Self {
        Self { weight: Weight::Warning, brief: brief.into(), rest: rest.into() }
    }

    pub fn caveat(brief: impl Into<String>, rest: impl Into<String>) -> Self {
        Self { weight: Weight::Caveat, ..Self::warning(brief, rest) }
    }

    pub fn detail(text: impl Into<String>) -> Self {
        Self { weight: Weight::Detail, ..Self::warning(text, "") }
    }

    pub fn in_full(&self) -> String {
        format!("{} {}", self.brief, self.rest).trim_end().into()
    }
}
