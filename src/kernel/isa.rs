//! Chooses the instructions to run on. This is the one list of which tile serves which format.

use std::sync::{Arc, OnceLock};

use strum::{Display, EnumString, VariantArray};

use super::attention::CacheTiles;
use super::elementwise::Elementwise;
use super::race;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use super::simd::PairDot;
#[cfg(target_arch = "aarch64")]
use super::simd::neon::*;
use super::simd::portable::Portable;
use super::simd::{ByteDot, Simd};
#[cfg(target_arch = "x86_64")]
use super::simd::{avx2::*, avx512::*};
use super::stream::Streams;
use super::tile::float::FloatTile;
use super::tile::integer::IntegerTile;
use super::tile::widen::Widening;
use super::tile::{WeightTile, element};
use crate::error::{Error, Result};
use crate::format::{Arithmetic, Format};
use crate::record::{ReadPattern, Streaming};
use crate::units::Flops;

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Isa {
    /// x86 with 512-bit vectors.
    Avx512,
    /// x86 with 256-bit vectors, FMA and F16C.
    Avx2,
    /// 64-bit Arm.
    Neon,
    /// Any CPU.
    Portable,
}

/// Whether to use the bf16 and int8 dot-product instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DotProducts {
    /// Use those that the CPU has, where they are faster than its other instructions.
    Native,
    /// Take the route of a CPU that lacks them.
    Off,
}

/// The kernels of one instruction set that this CPU has.
#[derive(Clone)]
pub struct Kernels {
    isa: Isa,
    extensions: Vec<&'static str>,
    /// In the order of [`Format`].
    tiles: [Arc<dyn WeightTile>; Format::VARIANTS.len()],
    /// The same, for the formats that are widened once for a large batch.
    widenings: [Option<Widening>; Format::VARIANTS.len()],
    pub(super) streams: Arc<dyn Streams>,
    pub(super) cache_tiles: CacheTiles,
    pub(crate) elementwise: Arc<dyn Elementwise>,
    /// Shared by all clones and set once, since packed weights are laid out for it.
    pub(super) streaming: Arc<OnceLock<Streaming>>,
}

impl Kernels {
    /// The fastest that this CPU has.
    ///
    /// ```
    /// use ridgewalk::kernel::Kernels;
    /// assert_eq!(Kernels::best().isa(), Kernels::all()[0].isa());
    /// ```
    pub fn best() -> Self {
        let native = |&isa| Self::detect(isa, DotProducts::Native);
        Isa::VARIANTS.iter().find_map(native).expect("every CPU has the portable route")
    }

    /// Every route that this CPU can take, with the widest vectors and the most extensions first.
    /// Unlike [`Self::new`], it leaves out nothing for being slow.
    pub fn all() -> Vec<Self> {
        let routes = |plain: Self| {
            let dots = plain.clone().with_byte_dots();
            [dots.clone().with_wider_dots(&|_, _, _| true), dots, plain]
        };
        let mut all: Vec<_> =
            Isa::VARIANTS.iter().copied().filter_map(Self::basic).flat_map(routes).collect();
        all.dedup_by(|a, b| a.isa == b.isa && a.extensions == b.extensions);
        all
    }

    /// The kernels of `isa`, or an error if the CPU lacks it.
    pub fn new(isa: Isa, dot_products: DotProducts) -> Result<Self> {
        Self::detect(isa, dot_products).ok_or_else(|| {
            let mut available: Vec<_> =
                Self::all().iter().map(|kernels| kernels.isa.to_string()).collect();
            available.dedup();
            Error::MissingIsa { wanted: isa.to_string(), available: available.join(", ") }
        })
    }

    fn detect(isa: Isa, dot_products: DotProducts) -> Option<Self> {
        let plain = Self::basic(isa)?;
        let is_faster = |format, new: &Self, old: &Self| {
            race::has_higher_peak(&**new.tile(format), &**old.tile(format))
        };
        let mut kernels = match dot_products {
            DotProducts::Native => plain.with_byte_dots().with_wider_dots(&is_faster),
            DotProducts::Off => plain,
        };
        for (widening, narrow) in kernels.widenings.iter_mut().zip(&kernels.tiles) {
            *widening = widening.take().and_then(|it| race::where_it_pays(it, &**narrow));
        }
        Some(kernels)
    }

    fn basic(isa: Isa) -> Option<Self> {
        Some(match isa {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => Self::plain(isa, Avx512::detect()?),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => Self::plain(isa, Avx2::detect()?),
            #[cfg(target_arch = "aarch64")]
            Isa::Neon => Self::plain(isa, Neon::detect()?),
            Isa::Portable => Self::plain(isa, Portable),
            _ => return None,
        })
    }

    /// The int8 dot product, which is faster wherever it exists.
    fn with_byte_dots(self) -> Self {
        match self.isa {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => Avx512Vnni::detect().map(|dot| self.with_bytes("vnni", dot)),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => AvxVnni::detect().map(|dot| self.with_bytes("vnni", dot)),
            #[cfg(target_arch = "aarch64")]
            Isa::Neon => NeonDot::detect().map(|dot| self.with_bytes("sdot", dot)),
            _ => None,
        }
        .unwrap_or(self)
    }

    /// The bf16 and the matrix instructions, which some CPUs only emulate.
    fn with_wider_dots(self, prefer: Preference) -> Self {
        let or_old = |format, new: Option<Self>, old: Self| {
            new.filter(|new| prefer(format, new, &old)).unwrap_or(old)
        };
        match self.isa {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => {
                or_old(Format::Bf16, Avx512Bf16::detect().map(|dot| self.with_pairs(dot)), self)
            }
            #[cfg(target_arch = "aarch64")]
            Isa::Neon => {
                let with_matrices = |dot| self.with_bytes("i8mm", dot);
                let bytes = or_old(Format::Q8_0, NeonI8mm::detect().map(with_matrices), self);
                or_old(Format::Bf16, NeonBf16::detect().map(|dot| bytes.with_pairs(dot)), bytes)
            }
            _ => self,
        }
    }

    fn plain<S: Simd + ByteDot>(isa: Isa, simd: S) -> Self {
        let tiles: [Arc<dyn WeightTile>; _] = [
            Arc::new(FloatTile(simd, element::F32)),
            Arc::new(FloatTile(simd, element::F16)),
            Arc::new(FloatTile(simd, element::Bf16)),
            Arc::new(IntegerTile::<_, 8>(simd)),
            Arc::new(IntegerTile::<_, 4>(simd)),
        ];
        Self {
            isa,
            extensions: Vec::new(),
            tiles,
            widenings: [
                None,
                Some(Widening::of(FloatTile(simd, element::F16))),
                Some(Widening::of(FloatTile(simd, element::Bf16))),
                None,
                Some(Widening::of(IntegerTile::<_, 4>(simd))),
            ],
            streams: Arc::new(simd),
            cache_tiles: CacheTiles::new(simd),
            elementwise: Arc::new(simd),
            streaming: Arc::default(),
        }
    }

    /// A copy whose read patterns are its own.
    fn variant(&self) -> Self {
        Self { streaming: Arc::default(), ..self.clone() }
    }

    /// `name` replaces any other extension, so this comes before [`Self::with_pairs`].
    fn with_bytes(&self, name: &'static str, dot: impl ByteDot) -> Self {
        let mut new = Self { extensions: vec![name], ..self.variant() };
        new.tiles[Format::Q8_0 as usize] = Arc::new(IntegerTile::<_, 8>(dot));
        new.tiles[Format::Q4_0 as usize] = Arc::new(IntegerTile::<_, 4>(dot));
        new.widenings[Format::Q4_0 as usize] = Some(Widening::of(IntegerTile::<_, 4>(dot)));
        new
    }

    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    fn with_pairs(&self, dot: impl PairDot) -> Self {
        let mut new = self.variant();
        new.tiles[Format::Bf16 as usize] = Arc::new(FloatTile(dot, element::Bf16Pairs));
        new.widenings[Format::Bf16 as usize] = None;
        new.cache_tiles.use_pairs(dot);
        new.extensions.push("bf16");
        new
    }

    /// The same kernels with these read patterns, which no timing will change.
    pub fn with_streaming(self, streaming: Streaming) -> Result<Self> {
        Ok(Self { streaming: Arc::new(streaming.validate()?.into()), ..self })
    }

    /// Their read patterns. The first use settles them: on the default, unless
    /// [`Settings::tune`](crate::experiment::Settings::tune) has timed them.
    pub fn streaming(&self) -> Streaming {
        *self.streaming.get_or_init(Streaming::default)
    }

    /// The instruction set.
    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// The dot-product instructions in use on top of it.
    pub fn extensions(&self) -> &[&'static str] {
        &self.extensions
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.streaming.get().is_some()
    }

    /// Sets the read patterns, unless they are settled.
    pub(crate) fn settle(&self, streaming: Streaming) {
        self.streaming.get_or_init(|| streaming);
    }

    /// The arithmetic that multiplies `format`, and so the compute roof that it is held against.
    pub fn arithmetic(&self, format: Format) -> Arithmetic {
        self.tile(format).geometry().arithmetic
    }

    pub(super) fn tile(&self, format: Format) -> &Arc<dyn WeightTile> {
        &self.tiles[format as usize]
    }

    pub(super) fn widening(&self, format: Format) -> Option<&Widening> {
        self.widenings[format as usize].as_ref()
    }

    /// Reads every byte of `data` and stores nothing. Returns the largest f32 in it, or zero.
    pub(crate) fn read(&self, data: &[u8], pattern: ReadPattern) -> f32 {
        self.streams.read(data, pattern)
    }

    /// `sum = a + b`, element by element.
    pub(crate) fn add(&self, a: &[f32], b: &[f32], sum: &mut [f32]) {
        self.streams.add(a, b, sum);
    }

    /// Does nothing but multiply-adds of a kind that some format uses, and counts them.
    pub(crate) fn peak(&self, arithmetic: Arithmetic, turns: usize) -> Flops {
        let format = Format::VARIANTS.iter().find(|&&format| self.arithmetic(format) == arithmetic);
        Flops(2 * self.tile(*format.expect("arithmetic in use")).peak(turns).products as u64)
    }

    /// Does nothing but f32 multiply-adds, one value at a time, and counts them.
    pub(crate) fn scalar_peak(&self, turns: usize) -> Flops {
        Flops(2 * self.streams.scalar_peak(turns).0 as u64)
    }
}

/// Says whether to multiply a format with new kernels rather than old ones.
type Preference<'a> = &'a dyn Fn(Format, &Kernels, &Kernels) -> bool;

impl std::fmt::Debug for Kernels {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {:?}", self.isa, self.extensions)
    }
}
